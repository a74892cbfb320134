"""Registers kernels with PyTorch's dispatcher."""

import ctypes
import enum
import functools
import hashlib
import re
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._subclasses.functional_tensor import FunctionalTensorMode

from hipjit._autotune import TunedKernel, written_by
from hipjit._core import Kernel
from hipjit._libraries import device_name, strided

tuned_kernels: dict[str, TunedKernel] = {}

_library = torch.library.Library("hipjit", "FRAGMENT")
_lock = threading.Lock()
# What each operator stands for, by its name. PyTorch keeps an operator for good, so nothing is taken out.
_registered: dict[str, object] = {}

# A kernel may be given a tensor's strides as numbers, so Inductor must not change them.
_KEEP_STRIDES = getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)


@functools.cache
def _as_enum(value: int) -> object:
    """A kernel takes a number for an enum only if its class says that it is one."""
    kind: Any = enum.IntEnum
    return kind("Given", {"VALUE": value}).VALUE


def _from_plain(values: list[int]) -> object:
    return bytes(values) if len(values) > 1 else _as_enum(values[0])


def _to_plain(value: object) -> object:
    """The dispatcher has no type for an enum or a struct."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, bytes):
        return [value[index] for index in range(len(value))]  # Dynamo cannot iterate over bytes
    return list(bytes(value)) if isinstance(value, ctypes.Structure) else value


def as_list(size: Any) -> list[Any]:
    return list(size) if isinstance(size, tuple | list) else [size]


def refuse_stream(stream: object) -> None:
    if stream is not None:
        raise TypeError("an operator that is traced takes no stream; it runs on the current one")


def for_dispatcher(arguments: Sequence[object]) -> list[Any]:
    """Which of the arguments are strided, and then the arguments."""
    marks = [index for index, each in enumerate(arguments) if isinstance(each, strided)]
    plain = [each.array if isinstance(each, strided) else each for each in arguments]
    return [marks, *[_to_plain(each) for each in plain]]


class _Signature:
    """A kernel's parameters as an operator's: the other end of for_dispatcher()."""

    def __init__(self, kernel: Kernel) -> None:
        self._conversions: dict[int, Callable[[Any], object]] = {}
        declarations = ["int[] strided"]
        for index, (is_pointer, is_const, dtype, lanes) in enumerate(kernel._parameters):
            if kernel.info.parameters[index] is None:
                raise TypeError(f"kernel {kernel.info.name} cannot be an operator: its parameters' types are not known")
            if is_pointer:
                kind = "Tensor?" if is_const else f"Tensor(a{index}!)?"
            elif dtype is None:  # an enum's number, which the dispatcher makes a list of one, or a struct's bytes
                kind, self._conversions[index] = "int[1]", _from_plain
            else:
                kind = "bool" if dtype == "bool" else "SymInt" if "int" in dtype else "float"
            if not is_pointer and lanes > 1:
                kind, self._conversions[index] = kind + "[]", tuple
            declarations.append(f"{kind} argument{index + 1}")
        self.text = ", ".join(declarations)

    def for_kernel(self, marks: list[int], *values: object) -> list[object]:
        arguments = list(values)
        for index, convert in self._conversions.items():
            arguments[index] = convert(arguments[index])
        for index in marks:
            arguments[index] = strided(arguments[index])
        return arguments


def _functionalize(mode: Any, operator: Any, types: Any, arguments: Any, keywords: Any) -> Any:
    """PyTorch misplaces an operator's write to a view whose base has an offset. So that goes through a copy."""

    def has_offset_base(tensor: Any) -> bool:
        base = getattr(tensor, "_inference_mode_base", None) if torch.is_inference_mode_enabled() else tensor._base
        return base is not None and bool(base.storage_offset() != 0)

    copies = {}
    with mode:
        for argument, parameter in zip(arguments, operator._schema.arguments, strict=False):
            if parameter.is_write and argument is not None and argument.numel() != 0 and has_offset_base(argument):
                # With a spare element, or Inductor would put the view itself in the copy's place.
                span = 2 + sum((size - 1) * step for size, step in zip(argument.shape, argument.stride(), strict=True))
                copy = argument.new_zeros(span).as_strided(argument.shape, argument.stride()).copy_(argument)
                copies[id(argument)] = argument, copy
    replaced = tuple(copies[id(each)][1] if id(each) in copies else each for each in arguments)
    mode.__torch_dispatch__(operator, types, replaced, keywords)
    with mode:
        for argument, copy in copies.values():
            argument.copy_(copy)


def refuse_lost_gradients(arguments: Sequence[Any], written: Sequence[int]) -> None:
    """For a call while autograd is recording. It would take the tensor for unchanged, and give a wrong gradient."""
    for index in written:
        argument = arguments[index] if index < len(arguments) else None
        tensor = argument.array if isinstance(argument, strided) else argument
        if isinstance(tensor, torch.Tensor) and tensor.requires_grad:
            raise RuntimeError(
                f"the operator can write argument {index + 1}, which needs a gradient; call it inside an"
                " autograd.Function or under torch.no_grad(), or make the pointer one to const"
            )


def _register(kernel: Kernel, parameters: str, details: object, owner: object, run: Callable[..., None]) -> str:
    """Returns the operator's name, which has a digest of the schema and the details.

    Inductor's cache knows an operator only by name, and keeps what it mutates. It never keeps the kernel's code.
    `owner` tells apart operators that have all of that in common.
    """
    digest = hashlib.sha256(repr((parameters, details)).encode()).hexdigest()
    stem = re.sub(r"\W+", "_", kernel.info.name.partition("<")[0], flags=re.ASCII).strip("_") + "_" + digest[:16]
    with _lock:
        name, copies = stem, 1
        while name in _registered and _registered[name] != owner:
            name, copies = f"{stem}_{copies}", copies + 1
        if name not in _registered:
            _library.define(f"{name}({parameters}) -> ()", tags=(_KEEP_STRIDES, torch.Tag.pt2_compliant_tag))
            _library.impl(name, run, "CompositeExplicitAutograd")
            torch.library.register_fake(f"hipjit::{name}", lambda *_: None, lib=_library)
            torch.library.register_torch_dispatch(f"hipjit::{name}", FunctionalTensorMode, _functionalize, lib=_library)
            _registered[name] = owner
    return name


def for_kernel(kernel: Kernel) -> Any:
    signature = _Signature(kernel)

    def run(grid: list[int], block: list[int], cluster: list[int], shared: int, cooperative: bool, *rest: Any) -> None:
        kernel(grid, block, *signature.for_kernel(*rest), shared_bytes=shared, cluster=cluster, cooperative=cooperative)

    geometry = "SymInt[] grid, SymInt[] block, SymInt[] cluster, SymInt shared_bytes, bool cooperative"
    details = (kernel._code_digest, kernel.info.symbol)
    name = _register(kernel, f"{geometry}, {signature.text}", details, (kernel._device, kernel._state), run)
    return getattr(torch.ops.hipjit, name).default


def name_for_tuned(
    token: str, devices: Sequence[Any], keywords: tuple[tuple[str, object], ...]
) -> tuple[str, tuple[int, ...]]:
    """The operator for one set of keywords, and the arguments that it writes. It chooses a candidate when it runs."""
    tuned, given = tuned_kernels[token], dict(keywords)
    device = tuned._open(["the host" if each.type == "cpu" else str(device_name(each)) for each in devices])
    kernel = tuned._any_kernel(device, given)
    signature = _Signature(kernel)

    def run(*values: Any) -> None:
        tuned(*signature.for_kernel(*values), **given)

    details = (tuned._name, tuned._space, sorted((name, str(value)) for name, value in keywords))
    return _register(kernel, signature.text, details, token, run), written_by(kernel)
