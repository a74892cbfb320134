"""PyTorch, on its GPU if it has one, and otherwise on the host."""

import enum
import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

import hipjit

torch = pytest.importorskip("torch")
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
EXAMPLE = Path(__file__).parents[3] / "examples/rmsnorm"
SOURCE = """
#include <hip/hip_bf16.h>
enum Mode { kAdd, kSubtract };
struct Step { short by; };
template <class T, int kBlock> __global__ void axpy(const T* x, long long stride, T* y, float a, int n) {
  if (const int i = blockIdx.x * kBlock + threadIdx.x; i < n) y[i] = T(float(y[i]) + a * float(x[i * stride]));
}
__global__ void interleave(float* a, float* b) { a[2 * threadIdx.x] = 7, b[2 * threadIdx.x] = 9; }
template <int kShift> __global__ void top_bits(unsigned long long bits, float* y) { *y = bits >> kShift; }
template <int> __global__ void relu(const float* x, float* y) { y[threadIdx.x] = fmaxf(x[threadIdx.x], 0); }
__global__ void mixed(const float* unused, float2 pair, bool negate, Mode mode, float* y, Step step) {
  *y = step.by * (mode == kAdd ? pair.x + pair.y : pair.x - pair.y) * (negate ? -1 : 1);
}
"""


@pytest.fixture(scope="module")
def program(shared_jit):
    return hipjit.Program(SOURCE, jit=shared_jit)


@pytest.fixture
def axpy(program):
    return program.kernel("axpy<float, 32>", DEVICE)


@pytest.fixture(autouse=True)
def _fresh_compiler(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "inductor"))


def ones(*shape, **settings):
    return torch.ones(shape, device=DEVICE, **settings)


def test_a_write_bumps_the_version_and_a_read_does_not(axpy):
    x = ones(1, requires_grad=True)
    read, written = x.exp(), x.exp()
    axpy(1, 32, read, 1, written, 1, 1)
    read.backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        written.backward()
    with torch.inference_mode():
        axpy(1, 32, ones(1), 1, ones(1), 1, 1)


def test_tensors_with_no_plain_memory_are_refused_in_one_sentence(axpy):
    y = ones(4)
    negated = torch.tensor([1 + 2j, 3 + 4j], device=DEVICE).conj().imag

    def launch(x):
        axpy(1, 32, x, 1, y, 1, 1)
        return x.sum()

    for action, message in [
        (lambda: launch(y.to("meta")), "a meta tensor"),
        (lambda: launch(y.to_sparse()), "a sparse tensor"),
        (lambda: torch.vmap(launch)(ones(2, 4)), "a batched tensor"),
        (lambda: torch.func.grad(launch)(y), "is differentiating"),
        (lambda: launch(negated.as_strided((3,), (1,))), "negated"),
    ]:
        with pytest.raises(hipjit.ArgumentError, match=message) as refusal:
            action()
        assert "\n" not in str(refusal.value)


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
def test_a_tracer_gets_an_error_or_the_operator(axpy):
    from torch.fx.experimental.proxy_tensor import make_fx

    def function_of(launch):
        def function(x):
            y = torch.zeros_like(x)
            launch(1, 32, x, 1, y, 2.0, 4)
            return y

        return function

    x = ones(4)
    for trace in [
        lambda f: torch.jit.trace(f, (x,), check_trace=False),
        lambda f: make_fx(f)(x),
        lambda f: make_fx(f, pre_dispatch=True)(x),
        lambda f: make_fx(f, tracing_mode="fake")(x),
    ]:
        with pytest.raises(hipjit.Error, match=r"hipjit\.torch\.op"):
            trace(function_of(axpy))
        assert trace(function_of(hipjit.torch.op(axpy)))(3 * x).tolist() == [6] * 4
    assert torch.compile(function_of(axpy), backend="eager")(x).tolist() == [2] * 4


def test_an_eager_call_stays_off_the_dispatcher(axpy):
    x, y, op = ones(4), ones(4), hipjit.torch.op(axpy)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        op(1, 32, x, 1, y, 2, 4)
    assert y.tolist() == [3] * 4
    assert not [event for event in profile.events() if "hipjit" in event.name]


@pytest.mark.parametrize("is_tuned", [False, True])
def test_an_operator_compiles_whole_with_dynamic_shapes_and_views(program, axpy, is_tuned):
    tuned = program.autotune("axpy<{T}, {b}>", {"b": [32, 64]}, launch=lambda c, x, *_: (-(-len(x) // c["b"]), c["b"]))
    op = hipjit.torch.op(tuned if is_tuned else axpy)

    def function(qkv):
        k, y = (qkv + 1)[:, 1], qkv.sum(1)
        arguments = hipjit.strided(k), k.stride(0), y, 2.0, len(k)
        op(*arguments, T=k.dtype) if is_tuned else op((len(k) + 31) // 32, 32, *arguments)
        return y * 2

    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, dynamic=True)
    for rows in 5, 70:
        qkv = torch.rand(rows, 3, device=DEVICE)
        torch.testing.assert_close(compiled(qkv), (qkv.sum(1) + 2 * (qkv[:, 1] + 1)) * 2)
        torch.compiler.set_stance("fail_on_recompile")
    torch.compiler.set_stance("default")


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_a_view_of_an_input_with_an_offset_is_written_in_its_place(axpy, backend):
    op = hipjit.torch.op(axpy)

    def function(x, rows):
        op(1, 32, x, 0, rows[:1], 2.0, 2)
        op(1, 32, x, 0, hipjit.strided(rows[2:, 1]), 4.0, 1)

    compiled, eager = (ones(6, 2).cumsum(0) for _ in range(2))
    function(ones(1), eager[2:])
    torch.compiler.reset()
    torch.compile(function, fullgraph=True, backend=backend)(ones(1), compiled[2:])
    assert torch.equal(compiled, eager)


@pytest.mark.parametrize(("backend", "is_inference"), [("aot_eager", False), ("inductor", False), ("aot_eager", True)])
def test_overlapping_views_of_an_input_with_an_offset_keep_both_writes(program, backend, is_inference):
    op = hipjit.torch.op(program.kernel("interleave", DEVICE))
    torch.compiler.reset()
    with torch.inference_mode(is_inference):
        x = ones(8)
        torch.compile(lambda x: op(1, 2, x[:-1], x[1:]), fullgraph=True, backend=backend)(x[4:])
    assert x.tolist() == [1, 1, 1, 1, 7, 9, 7, 9]


def test_a_traced_operator_takes_any_unsigned_number_and_any_keyword(program):
    op = hipjit.torch.op(program.autotune("top_bits<{shift}>", {"n": [1]}, launch=lambda *_: (1, 1)))

    def function(y, shift, note):
        op(0x9E3779B97F4A7C15, y, shift=shift, note=note)
        return y + 1

    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")
    for shift, note, expected in (60, 1.5, 0x9), (56, 2.5, 0x9E), (56, True, 0x9E):
        assert compiled(ones(1), shift, note).item() == expected + 1


def test_a_tuned_kernel_that_is_not_wrapped_breaks_the_graph_and_says_why():
    program = hipjit.Program("template <int> __global__ void k(float* y) { *y *= 3; }")
    triple = program.autotune("k<{n}>", {"n": [1, 2]}, launch=lambda *_: (1, 1))

    def function(x):
        y = x + 1
        triple(y)
        return y + 1

    torch.compiler.reset()
    with pytest.raises(torch._dynamo.exc.Unsupported, match=r"call it through hipjit\.torch\.op"):
        torch.compile(function, fullgraph=True, backend="aot_eager")(ones(1))
    torch.compiler.reset()
    assert torch.compile(function, backend="aot_eager")(ones(1)).item() == 7


def test_a_tuned_operators_name_tells_programs_apart_whatever_their_order():
    from torch.fx.experimental.proxy_tensor import make_fx

    def name_of(value):
        program = hipjit.Program("template <int> __global__ void k(float* y) { *y = VALUE; }", [f"-DVALUE={value}"])
        op = hipjit.torch.op(program.autotune("k<{n}>", {"n": [1]}, launch=lambda *_: (1, 1)))
        (name,) = (str(n.target) for n in make_fx(lambda y: op(y))(ones(1)).graph.nodes if "hipjit" in str(n.target))
        return name.removesuffix(".default")

    first = name_of(1)
    assert not name_of(2).startswith(first)  # a number at the end would depend on which was traced first


def test_a_kernel_reads_a_tensor_of_eight_bit_floats():
    source = "__global__ void k(const void* x, float* y) { *y = *static_cast<const unsigned char*>(x); }"
    x, y = ones(1).to(torch.float8_e4m3fnuz), ones(1)
    hipjit.Program(source).kernel("k", DEVICE)(1, 1, x, y)
    assert y.item() == x.view(torch.uint8).item()


def test_an_operator_does_not_lose_a_gradient(program, axpy):
    x, y = ones(1), ones(1, requires_grad=True) * 1
    tuned = hipjit.torch.op(program.autotune("axpy<float, 32>", {"n": [1]}, launch=lambda *_: (1, 32)))
    for launch in tuned, functools.partial(hipjit.torch.op(axpy), 1, 32):
        with pytest.raises(RuntimeError, match="needs a gradient"):
            launch(x, 1, y, 1, 1)
        launch(y, 1, x, 1, 1)
    assert (x.item(), y.item()) == (3, 1)


def test_the_schema_follows_the_parameters(program):
    mode = enum.IntEnum("Mode", ["ADD", "SUBTRACT"], start=0)
    op = hipjit.torch.op(program.kernel("mixed", DEVICE))

    class Model(torch.nn.Module):
        def forward(self, x):
            y = x.clone()
            op(1, 1, None, (5.0, 2.0), True, mode.SUBTRACT, y, b"\2\0")
            return y

    exported = torch.export.export(Model(), (ones(1),))
    (schema,) = (str(node.target._schema) for node in exported.graph.nodes if "hipjit" in str(node.target))
    assert "Tensor? argument1, float[] argument2, bool argument3, int[1] argument4, Tensor(a4!)? argument5" in schema
    assert exported.run_decompositions().module()(ones(1)).item() == -6
    assert torch.compile(Model(), fullgraph=True, backend="aot_eager")(ones(1)).item() == -6


def test_an_edited_kernel_is_not_served_from_inductors_cache():
    def result_of(parameters, statement):
        op = hipjit.torch.op(hipjit.Program(f"__global__ void k({parameters}) {{ {statement}; }}").kernel("k", DEVICE))

        def function(x):
            a, b = x + 1, x + 2
            op(1, 1, a, b)
            return a * 100 + b

        return torch.compile(function, fullgraph=True)(ones(1)).item()

    assert result_of("float* a, const float* b", "*a = 7") == 703
    assert result_of("float* a, const float* b", "*a = 8") == 803
    assert result_of("const float* a, float* b", "*b = 8") == 208


def test_tuning_restores_what_pytorchs_own_operations_write(program, axpy):
    x, y, count = ones(8), ones(8, requires_grad=True).exp(), ones(1)
    before, version = y.detach().clone(), y._version

    def run():
        count.add_(1)
        x.mul_(2)
        axpy(1, 32, x, 1, y.detach()[2:], 1, 6)
        axpy(1, 32, x, 1, torch.zeros_like(x), 1, 8)

    program.tune("mixed", {"n": [1, 2]}, lambda _: run, device=DEVICE)
    assert (x.tolist(), count.item(), y._version) == ([1] * 8, 1, version)
    assert torch.equal(y, before)


def test_tuning_restores_an_input_that_the_reference_changes_and_batch_norms_statistics(program):
    x, y = torch.tensor([-1.0, 2, -3, 4], device=DEVICE), ones(4)
    settings = {"launch": lambda *_: (1, 4), "reference": lambda x, y: y.copy_(x.relu_())}
    program.autotune("relu<{n}>", {"n": [1, 2]}, **settings)(x, y)
    assert (x.tolist(), y.tolist()) == ([-1, 2, -3, 4], [0, 2, 0, 4])

    norm, relu = torch.nn.BatchNorm1d(2, device=DEVICE), program.kernel("relu<1>", DEVICE)
    program.tune("norm", {"n": [1, 2]}, lambda _: lambda: relu(1, 4, norm(x.view(2, 2)).detach(), y), device=DEVICE)
    assert (norm.running_mean.tolist(), norm.running_var.tolist()) == ([0, 0], [1, 1])


def test_the_example_trains_in_each_mode_and_from_its_pack():
    def run(*command, **variables):
        subprocess.run([sys.executable, *command], env=os.environ | variables, check=True)

    run(EXAMPLE / "train.py", "eager", "float16", "bfloat16", HIPJIT_RECORD="record")
    run("-m", "hipjit", "warm", "record/manifest.json", "--pack", "rmsnorm.pack")
    run(
        EXAMPLE / "train.py",
        HIPJIT_PACKS="rmsnorm.pack",
        HIPJIT_NO_COMPILE="1",
        HIPJIT_TUNE="off",
        HIPJIT_CACHE_DIR="off",
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs PyTorch with a GPU")
def test_a_kernel_that_was_warmed_up_on_zeros_can_be_captured():
    source = "__global__ void add(float* x, const float* y) { x[threadIdx.x] += y[threadIdx.x]; }"
    add = hipjit.Program(source).autotune("add", {"way": [1, 2]}, launch=lambda *_: (1, 4))
    x, y, graph = ones(4), ones(4) * 0, torch.cuda.CUDAGraph()
    add(x, y)
    with torch.cuda.graph(graph):
        add(x, y)
    y.fill_(2)
    graph.replay()
    assert x.tolist() == [3] * 4
