"""What a launch converts, and what it refuses. numpy says what a number's bytes must be."""

import ctypes
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from device_arrays import DlpackArray, InterfaceArray

import hipjit

VALUES = {
    "bool": "bool",
    "int8": "signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long long",
    "uint64": "size_t",
    "float16": "__half",
    "bfloat16": "hip_bfloat16",
    "float32": "real",
    "float64": "double",
    "pair": "float2",
    "point": "Point",
}
SOURCE = """
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <hip/hip_bfloat16.h>
typedef float real;
struct Point { int x; float y; };
extern "C" __global__ void scale(real a, real* x, int n) { if (threadIdx.x < n) x[threadIdx.x] *= a; }
extern "C" __global__ void first(const float* x, float* out) { *out = x ? *x : -1; }
extern "C" __global__ void vectors(float4* x) { x->w = 9; }
extern "C" __global__ void points(Point* p) { p->y = p->x; }
extern "C" __global__ void place(int* out) {
  if (threadIdx.y + threadIdx.z + blockIdx.y == 0) *out = 1000 * gridDim.y + 10 * blockDim.y + blockDim.z;
}
""" + "".join(
    f'extern "C" __global__ void of_{name}({cxx} x, void* out) {{ *({cxx}*)out = x; }}\n'
    for name, cxx in VALUES.items()
)


@pytest.fixture
def kernel(shared_jit, device):
    return lambda name: hipjit.Program(SOURCE, jit=shared_jit).kernel(name, device)


@pytest.fixture
def bytes_passed(kernel, arrays):
    def launch(name, value, size):
        out = arrays.put(np.zeros(2, np.uint64))
        kernel(f"of_{name}")(1, 1, value, out)
        return arrays.get(out).tobytes()[:size]

    return launch


def refused(*parts):
    return pytest.raises(hipjit.ArgumentError, match=".*".join(map(re.escape, parts)))


def test_an_int_for_a_float_is_converted(kernel, arrays):
    x = arrays.put(np.float32([1, 2, 3, 4]))
    kernel("scale")(1, 4, 2, x, 3)
    assert arrays.get(x).tolist() == [2, 4, 6, 4]


@pytest.mark.parametrize("name", ["int8", "uint8", "int16", "int32", "uint32", "int64", "uint64"])
def test_an_integer_is_taken_within_its_range_only(bytes_passed, name):
    limits = np.iinfo(name)
    for value in (limits.min, limits.max, True, np.int64(5), np.uint8(5)):
        assert bytes_passed(name, value, limits.bits // 8) == np.dtype(name).type(value).tobytes()
    for value in (limits.min - 1, limits.max + 1, 2**200, -(2**200)):
        with refused("argument 1 of kernel of_", f"{value}, which is out of the range of {name}"):
            bytes_passed(name, value, 0)
    for value in (1.0, np.float32(1), "1", None):
        with refused("argument 1", "not an integer"):
            bytes_passed(name, value, 0)


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_a_real_is_rounded_as_numpy_rounds_it(bytes_passed, name):
    random = np.random.default_rng(1)
    scattered = random.uniform(-2, 2, 40) * 2.0 ** random.integers(-27, 15, 40)
    edges = [0.0, -0.0, 3, np.float32(0.1), np.inf, -np.inf, np.nan, 65519.0, 2.0**-25, 1 + 2.0**-11, 1 + 3 * 2.0**-11]
    for value in [*scattered.tolist(), *edges]:
        expected = np.dtype(name).type(value).tobytes()
        assert bytes_passed(name, value, len(expected)) == expected, value
    with refused("out of the range"):
        bytes_passed(name, {"float16": 65520.0, "float32": 1e39, "float64": 10**400}[name], 0)
    for value in (1j, np.complex64(1), "1.5"):
        with refused("not a real number"):
            bytes_passed(name, value, 0)


def test_other_values(bytes_passed):
    assert bytes_passed("bfloat16", -1.5, 2) == struct.pack("f", -1.5)[2:]
    assert bytes_passed("bool", np.True_, 1) == b"\1"
    assert bytes_passed("float32", ctypes.c_int(3), 4) == struct.pack("f", 3)
    for value in ((1, 2.0), 1 + 2j, np.complex64(1 + 2j), struct.pack("ff", 1, 2)):
        assert bytes_passed("pair", value, 8) == struct.pack("ff", 1, 2)
    point = np.array([(3, 0.5)], "i4,f4")[0]
    assert bytes_passed("point", point, 8) == struct.pack("if", 3, 0.5)
    for name, value, message in [
        ("bool", 2, "out of the range of bool"),
        ("pair", (1, 2, 3), "3 numbers in place of 2"),
        ("pair", np.float64(1), "one number"),
        ("pair", np.True_, "one number"),
        ("float64", np.longdouble("1e400"), "out of the range of float64"),
        ("point", 3, "it takes 8 bytes"),
        ("point", b"1234", "has 4 bytes, not 8"),
        ("float32", np.float32([1]), "an array"),
    ]:
        with refused(message):
            bytes_passed(name, value, 0)


def test_a_refusal_names_both_sides_and_launches_nothing(kernel, arrays):
    scale = kernel("scale")
    x = arrays.put(np.float32([1, 2]))
    with refused("takes 3 arguments, but is given 2"):
        scale(1, 2, 2.0, x)
    with refused("argument 2 of kernel scale is float", "an array of float64, not of float32"):
        scale(1, 2, 2.0, arrays.put(np.float64([1, 2])), 2)
    with refused("argument 2", "a value of type int; it takes an array"):
        scale(1, 2, 2.0, 4096, 2)
    with refused("argument 3 of kernel scale is int", "a value of type float, which is not an integer"):
        scale(1, 2, 2.0, x, 2.0)
    with refused("argument 2", "not contiguous"):
        scale(1, 2, 2.0, arrays.put(np.zeros((2, 3), np.float32, order="F")), 2)
    assert arrays.get(x).tolist() == [1, 2]


def test_none_is_a_null_pointer_and_vectors_take_their_elements(kernel, arrays):
    out = arrays.put(np.zeros(8, np.float32))
    kernel("first")(1, 1, None, out)
    kernel("vectors")(1, 1, out)
    assert arrays.get(out).tolist()[:4] == [-1, 0, 0, 9]
    with refused("an array of int32, not of float32"):
        kernel("vectors")(1, 1, arrays.put(np.zeros(4, np.int32)))


def test_the_geometry_is_a_number_or_up_to_three(kernel, arrays):
    place = kernel("place")
    out = arrays.put(np.zeros(1, np.int32))
    place((1, 2), [1, np.int64(3), 4], out)
    assert arrays.get(out).tolist() == [2034]
    assert place.occupancy(64) >= 1
    assert place.suggested_block() >= 1
    assert place.info.name == "place"
    with pytest.raises(hipjit.LimitError) as raised:
        place(1, 4096, out)
    assert (raised.value.requested, raised.value.allowed) == (4096, 1024)
    for grid in (1.5, (), (1, 1, 1, 1), (1, 2.0), "1"):
        with pytest.raises(hipjit.Error, match="grid must be an integer, or a tuple of up to three"):
            place(grid, 1, out)
    for grid in (-1, (0, -1), 2**80):
        with pytest.raises(hipjit.Error, match="grid"):
            place(grid, 1, out)


def test_numpy_arrays_on_the_host(shared_jit):
    program = hipjit.Program(SOURCE, jit=shared_jit)
    scale, first, vectors, points = (program.kernel(name, "host") for name in ("scale", "first", "vectors", "points"))
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    scale(1, 4, 2.0, x[1], 4)
    scale(1, 1, 2.0, ctypes.c_void_p(x[2].ctypes.data), 1)
    scale(1, 1, 2.0, x[:0], 0)
    assert x[:, 0].tolist() == [0, 8, 16]
    structs = np.array([(3, 0)], "i4,f4")
    points(1, 1, structs)
    assert structs.tolist() == [(3, 3)]

    frozen = np.frombuffer(struct.pack("f", 7), np.float32)
    first(1, 1, frozen, x)
    assert x[0, 0] == 7
    for wrong, message in [(frozen, "read-only"), (x[:, 1], "not contiguous"), (x.astype(">f4"), "other byte order")]:
        with refused(message):
            scale(1, 1, 2.0, wrong, 1)
    with refused("not aligned to 16 bytes"):
        vectors(1, 1, x.ravel()[1:])
    with refused("an array of another type, not of float32"):
        vectors(1, 1, np.zeros(4, "i4,i4"))
    with refused("an array of Python objects"):
        points(1, 1, np.zeros(1, "i4,O"))


def test_an_array_on_another_device_is_refused(shared_jit, gpu):
    program = hipjit.Program(SOURCE, jit=shared_jit)
    with refused("an array on the host, and the kernel is on", gpu.id):
        program.kernel("scale", gpu)(1, 1, 2.0, np.float32([1]), 1)
    with refused(f"an array on {gpu.id}, and the kernel is on the host"):
        program.kernel("scale", "host")(1, 1, 2.0, DlpackArray(np.float32([1]), gpu), 1)


@pytest.mark.parametrize("library", [DlpackArray, InterfaceArray])
def test_an_array_on_a_second_gpu_is_refused(shared_jit, gpu, library):
    try:
        second = hipjit.Device(gpu.id.replace(":0", ":1"))
    except hipjit.Error as error:
        pytest.skip(str(error))
    program = hipjit.Program(SOURCE, jit=shared_jit)
    x = library(np.float32([1]), second)
    with refused(f"an array on {second.id}, and the kernel is on {gpu.id}"):
        program.kernel("scale")(1, 1, 2.0, x, 1)
    program.kernel("scale", 1)(1, 1, 2.0, x, 1)
    assert x.get().tolist() == [2]


def test_dlpack_is_told_of_the_stream_and_the_cuda_array_interface_works_too(shared_jit, gpu):
    scale = hipjit.Program(SOURCE, jit=shared_jit).kernel("scale", gpu)
    x = DlpackArray(np.float32([1]), gpu)
    scale(1, 1, 2.0, x, 1)
    assert x.consumer_stream == (1 if gpu.id.startswith("cuda") else 0)
    with pytest.raises(hipjit.Error, match="stream must be"):
        scale(1, 1, 2.0, x, 1, stream="fast")

    values = np.float32([[1, 2], [3, 4]])
    x = InterfaceArray(values, gpu, strides=(8, 4), stream=2)
    scale(1, 4, 2.0, x, 4)
    assert x.get().tolist() == [[2, 4], [6, 8]]
    for fields, message in [
        ({"strides": (4, 8)}, "not contiguous"),
        ({"typestr": "<i4"}, "an array of int32"),
        ({"data": (x.pointer.value, True)}, "read-only"),
        ({"data": (values.ctypes.data, False)}, "does not know"),
    ]:
        with refused(message):
            scale(1, 4, 2.0, InterfaceArray(values, gpu, **fields), 4)


def test_a_plain_number_is_refused_where_an_old_pack_has_no_types(gpu):
    if not gpu.target.startswith("gfx90a"):
        pytest.skip("the pack is for gfx90a")
    released = Path(__file__).parent.parent / "cache/released/1"
    jit = hipjit.Jit(cache_dir="off", packs=[released / "kernels.pack"], no_compile=True)
    plain = hipjit.Program.generated("generated-1", (released / "plain.hip").read_text, jit=jit).kernel("plain", gpu)
    assert plain.info.parameters == (None,)
    out = DlpackArray(np.int32([0]), gpu)
    with refused("argument 1", "a value of type int"):
        plain(1, 1, out.pointer.value)
    plain(1, 1, out)
    assert out.get().tolist() == [1]
    plain(1, 1, np.uint64(out.pointer.value))
