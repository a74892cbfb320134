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

from hipjit._autotune import TunedKernel
from hipjit._core import Kernel
from hipjit._libraries import device_name, strided
from hipjit._trials import written_by

tuned_kernels: dict[str, TunedKernel] = {}

_library = torch.library.Library("hipjit", "FRAGMENT")
_lock = threading.Lock()
# What each operator stands for, by its name. PyTorch keeps an operator for good, so nothing is taken out.
_registered: dict[str, object] = {}

# A kernel may be given a tensor's strides as numbers, so Inductor must not change them.
if not hasattr(torch.Tag, "needs_exact_strides"):
    raise ImportError(f"hipjit.torch needs PyTorch 2.8 or later, not {torch.__version__}")
_TAGS = (torch.Tag.needs_exact_strides, torch.Tag.pt2_compliant_tag)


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
    # Dynamo cannot follow a union of types before PyTorch 2.10.
    return list(size) if isinstance(size, (tuple, list)) else [size]


def refuse_stream(stream: object) -> None:
    if stream is not None:
        raise TypeError("an operator that is traced takes no stream; it runs on the current one")


def for_dispatcher(arguments: Sequence[Any]) -> list[Any]:
    """Marks, and then the arguments.

    A mark is the index of a strided tensor, or the complement of the index of an integer that goes less 2**64, since
    the dispatcher's are signed.
    """
    marks, plain = [], []
    for index, each in enumerate(arguments):
        if isinstance(each, strided):
            marks.append(index)
            plain.append(each.array)
        elif type(each) is int and 2**63 <= each < 2**64:
            marks.append(-1 - index)
            plain.append(each - 2**64)
        else:
            plain.append(_to_plain(each))
    return [marks, *plain]


class _Signature:
    """A kernel's parameters as an operator's: the other end of for_dispatcher()."""

    def __init__(self, kernel: Kernel) -> None:
        self._conversions: dict[int, Callable[[Any], object]] = {}
        declarations = ["int[] marks"]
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

    def for_kernel(self, marks: list[int], *values: Any) -> list[object]:
        arguments = list(values)
        for index, convert in self._conversions.items():
            arguments[index] = convert(arguments[index])
        for mark in marks:
            if mark >= 0:
                arguments[mark] = strided(arguments[mark])
            else:
                arguments[~mark] += 2**64
        return arguments


def _base_of(tensor: Any) -> Any:
    base = getattr(tensor, "_inference_mode_base", None) if torch.is_inference_mode_enabled() else tensor._base
    return tensor if base is None else base


def _functionalize(mode: Any, operator: Any, types: Any, arguments: Any, keywords: Any) -> Any:
    """PyTorch misplaces an operator's write to a view whose base has an offset. So that goes through a copy."""
    tensors = [each for each in arguments if isinstance(each, torch.Tensor)]
    copies, replacements = [], {}
    # Below autograd, a view would not know its base.
    with mode, torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.ADInplaceOrView, False):
        for argument, parameter in zip(arguments, operator._schema.arguments, strict=False):
            if not parameter.is_write or argument is None or argument.numel() == 0 or id(argument) in replacements:
                continue
            base = _base_of(argument)
            if base is argument or base.storage_offset() == 0:
                continue
            # Views of one base may overlap, so they share one copy of it.
            views = [each for each in tensors if _base_of(each) is base]
            original = base if len(views) > 1 else argument
            # With a spare element, or Inductor would put the view itself in the copy's place.
            span = 2 + sum((size - 1) * step for size, step in zip(original.shape, original.stride(), strict=True))
            memory = original.new_zeros(span)
            copies.append((original, memory.as_strided(original.shape, original.stride()).copy_(original)))
            for view in views:
                offset = view.storage_offset() - original.storage_offset()
                replacements[id(view)] = memory.as_strided(view.shape, view.stride(), offset)
    mode.__torch_dispatch__(operator, types, tuple(replacements.get(id(each), each) for each in arguments), keywords)
    with mode:
        for original, copy in copies:
            original.copy_(copy)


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
            _library.define(f"{name}({parameters}) -> ()", tags=_TAGS)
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
    kernel, _ = tuned._any_candidate(device, given)  # all have the same parameters
    signature = _Signature(kernel)

    def run(*values: Any) -> None:
        tuned(*signature.for_kernel(*values), **given)

    spelled = sorted((name, str(value)) for name, value in keywords)
    details = (tuned._program._native.content_digest(), tuned._name, tuned._space, spelled)
    return _register(kernel, signature.text, details, token, run), written_by(kernel)
