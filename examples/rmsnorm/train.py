"""Trains a small transformer with rmsnorm.py, beside a twin that has PyTorch's own RMSNorm, and compares the two.

Usage: train.py [MODE...]. It uses a GPU if PyTorch has one, and otherwise the host.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
import torch.utils.checkpoint
from rmsnorm import RmsNorm

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WIDTH, HEADS, WORDS = (256, 4, 64) if DEVICE == "cuda" else (32, 2, 16)
MODES = ["eager", "float16", "bfloat16", "checkpoint", "compile", "reduce-overhead", "export"]
Norm = Callable[[torch.Tensor, torch.Tensor, float], torch.Tensor]


def our_norm(x: torch.Tensor, w: torch.Tensor, eps: float) -> torch.Tensor:
    return RmsNorm.apply(x, w, eps)


def pytorchs_norm(x: torch.Tensor, w: torch.Tensor, eps: float) -> torch.Tensor:
    return F.rms_norm(x, w.shape, w, eps)


class Transformer(torch.nn.Module):
    def __init__(self, norm: Norm, checkpoints: bool) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.norm, self.checkpoints = norm, checkpoints
        self.embed, self.unembed = torch.nn.Embedding(WORDS, WIDTH), torch.nn.Linear(WIDTH, WORDS)
        self.qkv, self.mix = torch.nn.Linear(WIDTH, 3 * WIDTH), torch.nn.Linear(WIDTH, WIDTH)
        self.gains = torch.nn.Parameter(1 + torch.rand(2, WIDTH))

    def attend(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(self.norm(x, self.gains[0], 1e-6)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        return x + self.mix(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        x = self.embed(words)
        x = (
            torch.utils.checkpoint.checkpoint(self.attend, x, use_reentrant=False)
            if self.checkpoints
            else self.attend(x)
        )
        return self.unembed(self.norm(x, self.gains[1], 1e-6))


def losses(norm: Norm, mode: str, is_twin: bool) -> torch.Tensor:
    """Of a few steps of learning to count, on sequences of two lengths. An exported model is only evaluated."""
    dtype = getattr(torch, mode) if "float" in mode else torch.float32
    model = Transformer(norm, mode in ("checkpoint", "compile")).to(DEVICE, dtype)
    batches = [torch.arange(4 * length, device=DEVICE).view(4, length) % WORDS for length in (5, 7) * 4]
    run: Any = model
    if mode in ("compile", "reduce-overhead") and not is_twin:
        compile = functools.partial(torch.compile, model, fullgraph=True)
        run = compile(dynamic=True) if mode == "compile" else compile(mode=mode)
    elif mode == "export" and not is_twin:
        run = torch.export.export(model, (batches[0],), dynamic_shapes=({1: torch.export.Dim.AUTO},)).module()
    optimizer, history = torch.optim.SGD(model.parameters(), lr=0.1), []
    for words in batches:
        with torch.set_grad_enabled(mode != "export"):
            loss = F.cross_entropy(run(words).flatten(0, 1).float(), (words.flatten() + 1) % WORDS)
        history.append(loss.item())
        if mode != "export":
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
    return torch.tensor(history)


for mode in sys.argv[1:] or MODES:
    ours, theirs = losses(our_norm, mode, is_twin=False), losses(pytorchs_norm, mode, is_twin=True)
    tolerance = {"float16": 5e-3, "bfloat16": 3e-2}.get(mode, 1e-4)
    torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance / 10)
    print(f"{mode:16} loss from {ours[0]:.4f} to {ours[-1]:.4f}; PyTorch's own ends at {theirs[-1]:.4f}")
