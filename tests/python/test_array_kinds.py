"""Arrays as models have them: views, vectors and narrow floats. And values that are structs or enums."""

import enum

import numpy as np
import pytest

import hipjit

SOURCE = """
#include <hip/hip_bf16.h>
template <class T, int N> struct alignas(sizeof(T) * N) Vec { T v[N]; };
template <class T, int N> struct Loose { T v[N]; };
template <class T, int N> struct Quantized { T scale; signed char q[N]; };
struct Step { float size; int count; };
enum class Border : short { kZero, kClamp, kWrap };
__constant__ double taps[3];
__global__ void every(const float* x, int stride, float* y) { y[threadIdx.x] = x[int(threadIdx.x) * stride]; }
__global__ void rows(const float x[][3], float* y) { *y = x[1][2]; }
__global__ void vector(const Vec<float, 4>* x, float* y) { *y = x->v[1]; }
__global__ void loose(const Loose<float, 4>* x, float* y) { *y = x->v[1]; }
__global__ void quantized(const Quantized<float, 4>* x, float* y) { *y = x->q[0]; }
__global__ void values(Step step, Border border, float* y) { *y = step.size * step.count + int(border) + taps[1]; }
__global__ void narrow(const __hip_bfloat16* x, __hip_bfloat16 a, float* y) { *y = float(x[1]) + float(a); }
"""


@pytest.fixture(scope="module")
def program(shared_jit):
    return hipjit.Program(SOURCE, jit=shared_jit)


def result_of(program, name, *arguments, threads=1):
    y = np.zeros(threads, np.float32)
    program.kernel(name, "host")(1, threads, *arguments, y)
    return y.tolist()


def test_strided_passes_any_view_and_checks_the_rest(program):
    x = np.asfortranarray(np.arange(6, dtype=np.float32).reshape(2, 3))
    assert result_of(program, "every", hipjit.strided(x), 2, threads=3) == [0, 1, 2]
    assert result_of(program, "every", hipjit.strided(x[0, ::-1]), -2, threads=3) == [2, 1, 0]
    with pytest.raises(hipjit.ArgumentError, match=r"pass hipjit\.strided"):
        result_of(program, "every", x, 1)
    with pytest.raises(hipjit.ArgumentError, match="float64, not of float32"):
        result_of(program, "every", hipjit.strided(np.ones(4)[::2]), 1)


def test_rows_and_vectors_have_their_dtype_and_alignment_checked(program, device, arrays):
    x = np.arange(8, dtype=np.float32)
    y = arrays.put(np.float32([0]))
    for name, expected in ("rows", 5), ("vector", 1):
        program.kernel(name, device)(1, 1, arrays.put(x), y)
        assert arrays.get(y)[0] == expected
        with pytest.raises(hipjit.ArgumentError, match="float64, not of float32"):
            program.kernel(name, device)(1, 1, arrays.put(np.ones(8)), y)


def test_the_compiler_and_not_the_name_says_what_a_struct_needs(program):
    x = np.arange(8, dtype=np.float32)
    with pytest.raises(hipjit.ArgumentError, match="not aligned to 16 bytes"):
        result_of(program, "vector", x[1:])
    assert result_of(program, "loose", x[1:]) == [2]
    assert result_of(program, "quantized", np.full(8, 7, np.int8)) == [7]


def test_a_struct_an_enum_and_a_variable(program, device, arrays):
    border = enum.IntEnum("Border", ["ZERO", "CLAMP", "WRAP"], start=0)
    step = np.array([(0.5, 6)], [("size", "f4"), ("count", "i4")])
    module, y = program.module([], device), arrays.put(np.float32([0]))
    with pytest.raises(hipjit.Error, match="made of float64, but is given int64"):
        module.variable("taps").write(np.int64([1, 20, 1]))
    module.variable("taps").write(np.float64([1, 10, 1]))
    module.kernel("values")(1, 1, step, border.WRAP, y)
    assert arrays.get(y)[0] == 15
    for wrong in (np.repeat(step, 2), border.WRAP), (step, 2):
        with pytest.raises(hipjit.ArgumentError):
            module.kernel("values")(1, 1, *wrong, y)


def test_the_narrow_floats_of_ml_dtypes(program):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    assert result_of(program, "narrow", np.array([1, 2.5], ml_dtypes.bfloat16), ml_dtypes.bfloat16(1)) == [3.5]
    for name in "float8_e4m3fn", "float8_e5m2":
        with pytest.raises(hipjit.ArgumentError, match=f"an array of {name}, not of bfloat16"):
            result_of(program, "narrow", np.ones(2, getattr(ml_dtypes, name)), 1)
    assert (
        hipjit.instance("k", ml_dtypes.bfloat16, np.dtype(ml_dtypes.float8_e5m2)) == "k<__hip_bfloat16, __hip_fp8_e5m2>"
    )


def test_an_empty_grid_launches_nothing_and_an_array_names_its_device(program):
    x, y = np.float32([1]), np.float32([0])
    every = program.kernel("every", "cpu")
    every(0, 1, x, 1, y)
    every((1, 0), 1, x, 1, y)
    assert y[0] == 0
    with pytest.raises(hipjit.ArgumentError):
        every(0, 1, x, 1.5, y)
    with pytest.raises(TypeError, match="'streams'"):
        every(1, 1, x, 1, y, streams=None)


def test_instance_spells_each_dtype_as_the_compiler_has_it(device, shared_jit):
    source = "#include <hip/hip_fp16.h>\ntemplate <class... T> __global__ void k(T*...) {}"
    dtypes = [np.dtype(each) for each in "?bhilBHILefdFD"]
    kernel = hipjit.Program(source, jit=shared_jit).kernel(hipjit.instance("k", *dtypes), device)
    kernel(0, 1, *(np.empty(0, each) for each in dtypes))
    assert hipjit.instance("k", np.float32, np.int8(-3), True, "Op") == "k<float, -3, true, Op>"
    for wrong in 0.5, float, np.dtype("U3"):
        with pytest.raises(TypeError):
            hipjit.instance("k", wrong)


def test_a_checked_kernel_stays_inside_its_arrays():
    source = "__global__ void fill(const float* unused, float* x) { x[threadIdx.x] = 1; }"
    fill = hipjit.Program(source, jit=hipjit.Jit(check_kernels=True)).kernel("fill", device="host")
    whole = np.zeros(8, np.float32)
    fill(1, 4, None, whole[:4])
    with pytest.raises(hipjit.Error, match="writes bytes 16 to 19 of argument 2, an array of 16 bytes"):
        fill(1, 5, None, whole[:4])
    assert whole.tolist() == [1] * 4 + [0] * 4
