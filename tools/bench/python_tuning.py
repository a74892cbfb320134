"""Measures Program.autotune beside triton.autotune, on an NVIDIA GPU. Usage: python python_tuning.py

The kernel is an RMSNorm of about 2 microseconds, in 24 variants. Both caches start empty.
"""

import functools
import importlib
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

from python_launch import compare

import hipjit

os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp()
os.environ["CUDA_CACHE_DISABLE"] = "1"
torch: Any = importlib.import_module("torch")
triton: Any = importlib.import_module("triton")
tl: Any = importlib.import_module("triton.language")

SOURCE = """
#include <hip/hip_bf16.h>
template <int V> struct alignas(2 * V) Vec { __hip_bfloat16 v[V]; };
template <int B, int V> __global__ void __launch_bounds__(B) rms(const Vec<V>* x, const Vec<V>* w, Vec<V>* y, int n) {
  __shared__ float of_warp[B / 32];
  x += blockIdx.x * (n / V);
  y += blockIdx.x * (n / V);
  float sum = 0;
  for (int i = threadIdx.x; i < n / V; i += B) {
    const Vec<V> a = x[i];
    for (int j = 0; j < V; ++j) sum += float(a.v[j]) * float(a.v[j]);
  }
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_xor_sync(~0U, sum, offset);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = 0;
  for (int i = 0; i < B / 32; ++i) sum += of_warp[i];
  const float scale = rsqrtf(sum / n + 1e-6f);
  for (int i = threadIdx.x; i < n / V; i += B) {
    Vec<V> a = x[i];
    const Vec<V> b = w[i];
    for (int j = 0; j < V; ++j) a.v[j] = float(a.v[j]) * scale * float(b.v[j]);
    y[i] = a;
  }
}"""
SPACE = {"B": [32, 64, 128, 256, 512, 1024], "V": [1, 2, 4, 8]}
CANDIDATES = list(itertools.product(*SPACE.values()))
SHAPES = [(512, 1024), (32, 4096), (1, 4096)]


@triton.jit  # type: ignore[untyped-decorator]
def tritons_rms(x: tl.tensor, w: tl.tensor, y: tl.tensor, n: tl.tensor, STEP: tl.constexpr) -> None:
    row = tl.program_id(0) * n
    squares = tl.zeros([STEP], tl.float32)
    for first in range(0, n, STEP):
        i = first + tl.arange(0, STEP)
        a = tl.load(x + row + i, i < n, 0).to(tl.float32)
        squares += a * a
    scale = tl.rsqrt(tl.sum(squares) / n + 1e-6)
    for first in range(0, n, STEP):
        i = first + tl.arange(0, STEP)
        tl.store(y + row + i, tl.load(x + row + i, i < n).to(tl.float32) * scale * tl.load(w + i, i < n), i < n)


def tritons_tuned() -> Any:
    configs = [triton.Config({"STEP": b * v}, num_warps=b // 32) for b, v in CANDIDATES]
    return triton.autotune(configs, key=["n"])(tritons_rms)


def ours_tuned(program: hipjit.Program) -> hipjit.TunedKernel:
    """With a key of its own, so that no choice is stored for it."""
    key = os.urandom(8).hex()
    return program.autotune("rms<{B}, {V}>", SPACE, launch=lambda c, x, *_: (x.shape[0], c["B"]), key=lambda *_: key)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def true_times(launches: dict[Any, Callable[[], object]]) -> dict[Any, float]:
    """Microseconds: the median of 31 rounds, in each of which every kernel's graph of 48 launches has a turn."""
    graphs: dict[Any, Any] = {}
    for name, launch in launches.items():
        launch()
        with torch.cuda.graph(graphs.setdefault(name, torch.cuda.CUDAGraph())):
            for _ in range(48):
                launch()
    times: dict[Any, list[float]] = {name: [] for name in graphs}
    for _, (name, graph) in itertools.product(range(31), graphs.items()):
        start, stop = torch.cuda.Event(True), torch.cuda.Event(True)
        graph.replay()
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        times[name].append(start.elapsed_time(stop) / 48 * 1e3)
    return {name: statistics.median(each) for name, each in times.items()}


def arguments_for(rows: int, n: int) -> tuple[Any, ...]:
    x = torch.randn(rows, n, device="cuda").bfloat16()
    return x, x[0].clone(), torch.empty_like(x), n


def compare_choices(program: hipjit.Program, rows: int, n: int) -> None:
    arguments = arguments_for(rows, n)
    times = true_times(
        {(b, v): functools.partial(program.kernel(f"rms<{b}, {v}>"), rows, b, *arguments) for b, v in CANDIDATES}
    )
    ours = [times[tuple(ours_tuned(program).choice(*arguments).values())] / min(times.values()) for _ in range(20)]
    launch = tritons_rms[(rows,)]
    times = true_times(
        {(b, v): functools.partial(launch, *arguments, b * v, num_warps=b // 32) for b, v in CANDIDATES}
    ) | {"ours": min(times.values())}
    best, theirs = times.pop("ours"), []
    for _ in range(3):
        (tuned := tritons_tuned())[(rows,)](*arguments)
        block = tuned.best_config.num_warps * 32
        theirs.append(times[block, tuned.best_config.kwargs["STEP"] // block] / min(times.values()))
    print(f"{rows} x {n}, of {best:.2f} us: {sum(each <= 1.03 for each in ours)} of 20 choices are within 3%", end="")
    print(f", the worst at {max(ours):.3f}; the worst of Triton's 3 is at {max(theirs):.3f} of its own best")


def main() -> None:
    arguments = arguments_for(*SHAPES[0])
    rows, program = SHAPES[0][0], hipjit.Program(SOURCE, jit=hipjit.Jit(cache_dir=tempfile.mkdtemp()))
    ours, theirs = ours_tuned(program), tritons_tuned()[(rows,)]
    first = seconds_of(lambda: ours(*arguments)), seconds_of(lambda: theirs(*arguments))
    print(f"a first shape: {first[0]:.2f} s; Triton {first[1]:.2f} s; {first[1] / first[0]:.1f} times sooner")
    for shape in SHAPES:
        compare_choices(program, *shape)
    choice = ours.choice(*arguments)
    plain, block = program.kernel(hipjit.instance("rms", *choice.values())), choice["B"]
    calls = {
        "the plain kernel": lambda: plain(rows, block, *arguments),
        "the tuned kernel": lambda: ours(*arguments),
        "Triton's tuned kernel": lambda: theirs(*arguments),
    }
    for name, seconds in compare(calls, torch.cuda.synchronize).items():
        print(f"a call of {name:24}{seconds * 1e6:6.2f} us")


if __name__ == "__main__":
    main()
