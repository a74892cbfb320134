"""PyTorch, CuPy and JAX, where they are installed and have a GPU."""

import ctypes

import pytest

import hipjit

SOURCE = """
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <hip/hip_bf16.h>
template <class T> __global__ void add(const T* x, T* y, T a) { y[threadIdx.x] = x[threadIdx.x] + a; }
extern "C" __global__ void late_add(const float* x, float* y) {
  for (long long start = clock64(); clock64() - start < 100000000;) {}
  y[threadIdx.x] += x[threadIdx.x];
}
extern "C" __global__ void swap_parts(float2* z) { *z = make_float2(z->y, z->x); }
"""


@pytest.fixture
def kernel(shared_jit):
    return hipjit.Program(SOURCE, jit=shared_jit).kernel


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    if not module.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return module


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.mark.parametrize(
    ("dtype", "name"), [("float32", "float"), ("float16", "__half"), ("bfloat16", "__hip_bfloat16"), ("int64", "long")]
)
def test_tensors_give_what_pytorch_gives(torch, kernel, dtype, name):
    x = torch.arange(8, device="cuda").to(getattr(torch, dtype))
    y = torch.zeros_like(x)
    kernel(f"add<{name}>")(1, 4, x[4:], y, 3)
    assert torch.equal(y[:4], x[4:] + 3)


def test_what_is_refused_of_tensors(torch, kernel):
    add = kernel("add<float>")
    x = torch.ones(4, 4, device="cuda")
    add(1, 4, torch.nn.Parameter(x), x, 1.0)
    for wrong, message in [
        (x.half(), "an array of float16, not of float32"),
        (x.T, "not contiguous"),
        (x[0].expand(4, 4), "not contiguous"),
        (x.cpu(), "an array on the host"),
        (x.to_sparse(), "a sparse tensor"),
        (x.to("meta"), "no memory"),
    ]:
        with pytest.raises(hipjit.ArgumentError, match=message):
            add(1, 4, wrong, x, 1.0)
    with pytest.raises(hipjit.ArgumentError, match=r"argument 3 .* an array"):
        add(1, 4, x, x, x[0, 0])
    z = torch.tensor([1 + 2j], device="cuda")
    kernel("swap_parts")(1, 1, z)
    assert z.item() == 2 + 1j
    with pytest.raises(hipjit.ArgumentError, match="conjugated"):
        kernel("swap_parts")(1, 1, z.conj())
    with pytest.raises(hipjit.ArgumentError, match="negated"):
        add(1, 1, z.conj().imag, x, 1.0)


def test_pytorchs_current_stream_is_used(torch, kernel):
    late_add = kernel("late_add")
    x, y = torch.ones(4, device="cuda"), torch.zeros(4, device="cuda")
    torch.cuda.synchronize()
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        late_add(1, 4, x, y)
        assert not side.query()
        assert (y * 2).tolist() == [2] * 4
    late_add(1, 4, x, y, stream=side)
    assert not side.query()
    side.synchronize()
    assert y.tolist() == [2] * 4


def test_pytorch_captures_a_launch_and_even_its_compile(torch):
    x = torch.zeros(4, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        hipjit.Program(SOURCE).kernel("add<float>")(1, 4, x, x, 1.5)
        x *= 2
    hipjit._jit._defaults.clear()  # the graph alone keeps the kernel now
    hipjit.Device().synchronize()
    assert x.tolist() == [0] * 4
    graph.replay()
    graph.replay()
    assert x.tolist() == [9] * 4


def test_tuning_with_tensors_on_a_side_stream_finds_the_fast_candidate(torch):
    program = hipjit.Program(
        "template <int N> __global__ void k(float* p) {"
        "  for (long long start = clock64(); clock64() - start < N;) {} *p += 1; }"
    )

    def prepare(choice):
        k = program.kernel(f"k<{choice['n']}>")
        return lambda: k(1, 1, x)

    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(1, device="cuda")
        space = {"n": [20_000_000, 1, 10_000_000]}
        assert program.tune("id", space, prepare, reset=x.zero_, check=lambda _: x.item() == 1) == {"n": 1}


def test_cupys_arrays_and_current_stream(cupy, kernel):
    with cupy.cuda.Stream(non_blocking=True) as side:
        x, y = cupy.ones(4, cupy.float32), cupy.zeros(4, cupy.float32)
        kernel("late_add")(1, 4, x, y)
        assert not side.done
        assert (y * 2).tolist() == [2] * 4
    kernel("late_add")(1, 4, x, y, stream=side)
    side.synchronize()
    assert y.tolist() == [2] * 4


@pytest.mark.parametrize("stream", [None, 0])
def test_what_is_refused_of_cupys_arrays(cupy, kernel, stream):
    x, y = cupy.arange(4, dtype=cupy.float32), cupy.zeros(4, cupy.float32)
    kernel("add<float>")(1, 2, x[2:], y, 1, stream=stream)
    assert y.tolist() == [3, 4, 0, 0]
    for wrong, message in [(x[::2], "not contiguous"), (x.astype(cupy.int32), "an array of int32, not of float32")]:
        with pytest.raises(hipjit.ArgumentError, match=message):
            kernel("add<float>")(1, 2, wrong, y, 1, stream=stream)


def test_libraries_on_different_streams_need_one_named(torch, cupy, kernel):
    x, y = cupy.ones(4, cupy.float32), torch.zeros(4, device="cuda")
    kernel("add<float>")(1, 4, x, y, 1)
    assert y.tolist() == [2] * 4
    with torch.cuda.stream(torch.cuda.Stream()), pytest.raises(hipjit.Error, match="current streams differ"):
        kernel("add<float>")(1, 4, x, y, 1)


def test_jaxs_arrays_are_ready_before_they_are_read(torch, kernel, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    late_add = kernel("late_add")
    ones, y = jax.numpy.ones((8192, 8192)), torch.zeros(4, device="cuda")
    late_add(1, 4, (ones @ ones)[0, :4], y)
    assert y.tolist() == [8192] * 4


def test_raw_pointers_go_to_the_current_stream(torch, kernel):
    add, x, y = kernel("add<float>"), torch.ones(1, device="cuda"), torch.zeros(1, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        add(1, 1, ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(y.data_ptr()), 1)
    x.fill_(5)
    graph.replay()
    assert y.item() == 6


@pytest.mark.parametrize("by_handle", [False, True])
def test_a_tensor_outlives_a_kernel_on_another_stream(torch, kernel, by_handle):
    late_add, side = kernel("late_add"), torch.cuda.Stream()
    x, y = torch.full((4,), 5.0, device="cuda"), torch.zeros(4, device="cuda")
    torch.cuda.synchronize()
    late_add(1, 4, x, y, stream=side.cuda_stream if by_handle else side)
    del x
    torch.full((4,), 9.0, device="cuda")
    torch.cuda.synchronize()
    assert y.tolist() == [5] * 4


def test_a_tensor_that_borrows_its_memory_outlives_a_kernel_on_another_stream(torch, cupy, kernel):
    late_add, side = kernel("late_add"), torch.cuda.Stream()
    x, y = torch.from_dlpack(cupy.full(4, 5, cupy.float32)), torch.zeros(4, device="cuda")
    torch.cuda.synchronize()
    late_add(1, 4, x, y, stream=side)
    del x
    cupy.full(4, 9, cupy.float32)
    torch.cuda.synchronize()
    assert y.tolist() == [5] * 4


def test_a_pinned_tensor_and_a_tensors_device(torch):
    x, y = torch.ones(4).pin_memory(), torch.zeros(4, device="cuda")
    hipjit.Program(SOURCE).kernel("add<float>", device=y.device)(1, 4, x, y, 1)
    assert y.tolist() == [2] * 4


def test_hoppers_own_instructions_and_clusters(torch):
    if torch.version.hip or torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("it needs an H100")
    source = """__global__ void k(int* size) {
      asm volatile("wgmma.fence.sync.aligned; mov.u32 %0, %%cluster_nctarank;" : "=r"(*size));
    }"""
    size = torch.zeros(1, dtype=torch.int32, device="cuda")
    hipjit.Program(source, ["-arch=sm_90a"]).kernel("k")(4, 128, size, cluster=2)
    assert size.item() == 2


def test_an_untuned_key_leaves_a_capture_whole(torch):
    add = hipjit.Program(SOURCE).autotune("add<float>", {"n": [1, 2]}, launch=lambda *_: (1, 4), key=lambda x, y, a: a)
    x = torch.zeros(4, device="cuda")
    add(x, x, 1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        add(x, x, 1)
        with pytest.raises(hipjit.Error, match="before the capture"):
            add(x, x, 2)
        x *= 2
    graph.replay()
    assert x.tolist() == [4] * 4


def test_an_untuned_key_leaves_the_capture_of_a_named_stream_whole(torch):
    add = hipjit.Program(SOURCE).autotune("add<float>", {"m": [1, 2]}, launch=lambda *_: (1, 4), key=lambda x, y, a: a)
    x, side, graph = torch.zeros(4, device="cuda"), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    add(x, x, 1)
    with torch.cuda.graph(graph, stream=side), torch.cuda.stream(torch.cuda.Stream()):
        add(x, x, 1, stream=side)
        with pytest.raises(hipjit.Error, match="before the capture"):
            add(x, x, 2, stream=side)
    graph.replay()
    assert x.tolist() == [2] * 4


def test_a_trials_own_operations_are_on_the_timed_stream(torch, kernel):
    add, program = kernel("add<float>"), hipjit.Program(SOURCE)
    a, x = torch.ones(4096, 4096, device="cuda"), torch.zeros(1 << 24, device="cuda")

    def prepare(choice):
        return lambda: (x.fill_(1), a @ a if choice["slow"] else None, add(1, 1, x[-1:], x[-1:], 1))

    with torch.cuda.stream(torch.cuda.Stream()):
        assert program.tune("id", {"slow": [1, 0]}, prepare, check=lambda _: x[-1].item() == 2) == {"slow": 0}
    assert not x.any()


def test_a_copy_goes_to_the_host_when_the_device_has_no_room(torch):
    x = torch.ones(1 << 27, device="cuda")
    ballast = torch.empty(torch.cuda.mem_get_info()[0] - x.nbytes, dtype=torch.uint8, device="cuda")
    hipjit.Program(SOURCE).autotune("add<float>", {"n": [1, 2]}, launch=lambda *_: (1, 4))(x, x, 1)
    del ballast
    torch.cuda.empty_cache()
    assert x[:5].tolist() == [2, 2, 2, 2, 1]


def test_cupys_arrays_are_tuned_on(cupy):
    x = cupy.ones(8, cupy.float32)
    add = hipjit.Program(SOURCE).autotune(
        "add<{T}>", {"n": [1, 2]}, launch=lambda *_: (1, 4), reference=lambda x, y, a: cupy.add(x, a, y)
    )
    add(x[4:], x[:4], 1, T=x.dtype)
    assert x.tolist() == [2] * 4 + [1] * 4
