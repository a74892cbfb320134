"""A fused RMSNorm as a tuned PyTorch operator: RmsNorm.apply(x, w, eps), in float32, float16 or bfloat16."""

from pathlib import Path
from typing import Any

import torch

import hipjit

program = hipjit.Program.from_file(Path(__file__).with_name("rmsnorm.hip"))
space = {"block": [64, 128, 256, 512]}
rows: Any = {"launch": lambda c, x, *_: (x.numel() // x.shape[-1], c["block"]), "key": lambda x, *_: x.shape[-1]}
forward = hipjit.torch.op(program.autotune("forward<{T}, {block}>", space, **rows))
backward = hipjit.torch.op(program.autotune("backward<{T}, {block}>", space, **rows))


class RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, w: torch.Tensor, eps: float) -> torch.Tensor:
        x, w = x.contiguous(), w.to(x.dtype)
        y, scales = torch.empty_like(x), x.new_empty(x.shape[:-1], dtype=torch.float32)
        forward(x, w, y, scales, x.shape[-1], eps, T=x.dtype)
        ctx.save_for_backward(x, w, scales)
        return y

    @staticmethod
    def backward(ctx: Any, dy: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        x, w, scales = ctx.saved_tensors
        dx, dw = torch.empty_like(x), torch.zeros_like(w, dtype=torch.float32)
        backward(dy.contiguous(), x, w, scales, dx, dw, x.shape[-1], T=x.dtype)
        return dx, dw, None
