"""Measures the example's RMSNorm through hipjit and through its peers, on an NVIDIA GPU. Usage: python python_peers.py

A start is the time from the peer's import to its first result, in a process that has PyTorch and a GPU at work.
"""

import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

torch: Any = importlib.import_module("torch")

SOURCE = (Path(__file__).parents[2] / "examples/rmsnorm/rmsnorm.hip").read_text()
CUDA_SOURCE = "#include <cuda_bf16.h>\n" + SOURCE[SOURCE.index("template") :].replace("xor(", "xor_sync(~0U, ")
ROWS, N, BLOCK = 8, 1024, 256
LAUNCH = f"""forward<__nv_bfloat16, {BLOCK}><<<x.size(0), {BLOCK}, 0, stream>>>((const __nv_bfloat16*)x.data_ptr(),
    (const __nv_bfloat16*)w.data_ptr(), (__nv_bfloat16*)y.data_ptr(), (float*)scales.data_ptr(), n, eps);"""
x = torch.randn(ROWS, N, device="cuda").bfloat16()
w, y, scales = x[0].clone(), torch.empty_like(x), torch.empty(ROWS, device="cuda")
Launch = Callable[[], object]


def with_hipjit() -> Launch:
    hipjit = importlib.import_module("hipjit")
    kernel = hipjit.Program(SOURCE).kernel(hipjit.instance("forward", x.dtype, BLOCK))
    return lambda: kernel(ROWS, BLOCK, x, w, y, scales, N, 1e-6)


def with_hipjits_operator() -> Launch:
    hipjit = importlib.import_module("hipjit")
    op = hipjit.torch.op(hipjit.Program(SOURCE).kernel(hipjit.instance("forward", x.dtype, BLOCK)))
    return lambda: op(ROWS, BLOCK, x, w, y, scales, N, 1e-6)


def with_tvm_ffi() -> Launch:
    wrapper = f"""
    void rms(tvm::ffi::TensorView x, tvm::ffi::TensorView w, tvm::ffi::TensorView y, tvm::ffi::TensorView scales,
             int n, double eps) {{
      const auto stream = static_cast<cudaStream_t>(TVMFFIEnvGetStream(x.device().device_type, x.device().device_id));
      {LAUNCH}
    }}"""
    load_inline = importlib.import_module("tvm_ffi.cpp").load_inline
    rms = load_inline("rms", cuda_sources=CUDA_SOURCE + wrapper, functions=["rms"]).rms
    return lambda: rms(x, w, y, scales, N, 1e-6)


def with_load_inline() -> Launch:
    head = "void rms(torch::Tensor x, torch::Tensor w, torch::Tensor y, torch::Tensor scales, int n, double eps)"
    body = f"{{ const auto stream = c10::cuda::getCurrentCUDAStream(); {LAUNCH} }}"
    source = f"#include <c10/cuda/CUDAStream.h>\n{CUDA_SOURCE}{head}{body}"
    flags = ["-U__CUDA_NO_BFLOAT16_CONVERSIONS__"]
    load_inline = importlib.import_module("torch.utils.cpp_extension").load_inline
    rms = load_inline("rms", head + ";", source, functions=["rms"], extra_cuda_cflags=flags).rms
    return lambda: rms(x, w, y, scales, N, 1e-6)


def with_cupy() -> Launch:
    cupy, name = importlib.import_module("cupy"), f"forward<__nv_bfloat16, {BLOCK}>"
    kernel = cupy.RawModule(code=CUDA_SOURCE, name_expressions=[name]).get_function(name)
    n, eps = cupy.int32(N), cupy.float32(1e-6)
    return lambda: kernel((ROWS,), (BLOCK,), (x.data_ptr(), w.data_ptr(), y.data_ptr(), scales.data_ptr(), n, eps))


def with_triton() -> Launch:
    global tl
    triton, tl = importlib.import_module("triton"), importlib.import_module("triton.language")

    def rms(x: tl.tensor, w: tl.tensor, y: tl.tensor, scales: tl.tensor, eps: tl.tensor, N: tl.constexpr) -> None:
        i = tl.arange(0, N)
        a = tl.load(x + tl.program_id(0) * N + i).to(tl.float32)
        scale = tl.rsqrt(tl.sum(a * a) / N + eps)
        tl.store(scales + tl.program_id(0), scale)
        tl.store(y + tl.program_id(0) * N + i, a * scale * tl.load(w + i))

    kernel = triton.jit(rms)
    return lambda: kernel[(ROWS,)](x, w, y, scales, 1e-6, N)


tl: Any = None
PEERS = [with_hipjit, with_hipjits_operator, with_tvm_ffi, with_load_inline, with_cupy, with_triton]


def start(peer: Callable[[], Launch]) -> tuple[Launch, float]:
    expected = torch.nn.functional.rms_norm(x, (N,), w, 1e-6)
    y.zero_().sum().item()
    begin = time.perf_counter()
    (launch := peer())()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - begin
    torch.testing.assert_close(y, expected)
    return launch, seconds


def main() -> None:
    caches = ["HIPJIT_CACHE_DIR", "TVM_FFI_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "CUPY_CACHE_DIR", "TRITON_CACHE_DIR"]
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    os.environ["TORCH_CUDA_ARCH_LIST"] = "{}.{}".format(*torch.cuda.get_device_capability())
    starts, launches = {}, {}
    for peer in PEERS:
        os.environ.update({name: tempfile.mkdtemp() for name in caches})
        command = [sys.executable, __file__, peer.__name__]
        starts[peer.__name__] = [float(subprocess.check_output(command).split()[-1]) for _ in ("cold", "warm")]
        launches[peer.__name__] = start(peer)[0]
    medians = importlib.import_module("python_launch").compare(launches, torch.cuda.synchronize)
    for name, (cold, warm) in starts.items():
        print(f"{name:24} cold {cold * 1e3:8.0f} ms  warm {warm * 1e3:6.0f} ms  a launch {medians[name] * 1e6:6.2f} us")


if __name__ == "__main__":
    print(start(globals()[sys.argv[1]])[1]) if len(sys.argv) > 1 else main()
