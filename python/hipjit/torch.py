"""Kernels as PyTorch's operators."""

import itertools
from collections.abc import Callable
from typing import Any

import torch

from hipjit import _operators
from hipjit._autotune import TunedKernel
from hipjit._core import Kernel
from hipjit._errors import TracedLaunchError
from hipjit._trials import written_by

__all__ = ["op"]

_is_compiling = torch.compiler.is_dynamo_compiling
_is_grad_enabled = torch.is_grad_enabled
_tokens = itertools.count()


def op(kernel: Kernel | TunedKernel) -> Callable[..., None]:
    """A function that is called as the kernel is, and that torch.compile, torch.export and other tracers can follow.

    It is an operator that returns nothing, and mutates the tensors that are given for pointers that are not to const.
    An eager call goes straight to the kernel. For gradients, call it inside an autograd.Function.
    """
    if isinstance(kernel, TunedKernel):
        return _tuned_op(kernel)
    if not isinstance(kernel, Kernel):
        raise TypeError(f"op() takes what Program.kernel() or Program.autotune() gives, not {kernel!r}")
    operator, written = _operators.for_kernel(kernel), written_by(kernel)

    def traced(
        grid: Any,
        block: Any,
        *arguments: object,
        shared_bytes: int = 0,
        cluster: Any = 1,
        cooperative: bool = False,
        stream: object = None,
    ) -> None:
        _operators.refuse_stream(stream)
        sizes = [_operators.as_list(each) for each in (grid, block, cluster)]
        operator(*sizes, shared_bytes, cooperative, *_operators.for_dispatcher(arguments))

    def launch(*arguments: object, **keywords: Any) -> None:
        if _is_grad_enabled():
            _operators.refuse_lost_gradients(arguments[2:], written)
        if not _is_compiling():
            try:
                return kernel(*arguments, **keywords)  # type: ignore[arg-type]
            except TracedLaunchError:
                pass
        return traced(*arguments, **keywords)

    return launch


def _tuned_op(kernel: TunedKernel) -> Callable[..., None]:
    # Dynamo can hand only plain constants to a function that it does not trace.
    token = f"tuned {next(_tokens)}"
    _operators.tuned_kernels[token] = kernel

    def traced(*arguments: object, stream: object = None, **keywords: object) -> None:
        # Importing Dynamo takes a second, which an eager program does not pay.
        from hipjit._dynamo import constant, tuned_operator_name

        _operators.refuse_stream(stream)
        values = _operators.for_dispatcher(arguments)
        devices = [each.device for each in values if isinstance(each, torch.Tensor)]
        constants = tuple([(name, constant(value)) for name, value in keywords.items()])
        name, written = tuned_operator_name(token, tuple(devices), constants)
        if _is_grad_enabled():
            _operators.refuse_lost_gradients(arguments, written)
        getattr(torch.ops.hipjit, name).default(*values)

    def launch(*arguments: object, stream: object = None, **keywords: object) -> None:
        if not _is_compiling():
            try:
                if _is_grad_enabled():
                    if kernel._written is None:
                        kernel._choose(arguments, keywords, stream)
                    _operators.refuse_lost_gradients(arguments, kernel._written or ())
                return kernel(*arguments, stream=stream, **keywords)
            except TracedLaunchError:
                pass
        return traced(*arguments, stream=stream, **keywords)

    return launch
