"""What hipjit knows of PyTorch, CuPy, JAX and numpy. It imports none of them, and finds those that are in use."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from hipjit._errors import Error, TracedLaunchError

_Function = TypeVar("_Function", bound=Callable[..., object])


class strided:
    """Marks an array whose strides the kernel follows itself, so that it need not be contiguous.

    The kernel gets the address of its first element. Its dtype, device and stream are checked as any array's are.
    """

    def __init__(self, array: Any) -> None:
        self.array = array


def _library(name: str) -> Any:
    return sys.modules.get(name)


def _is_tensor(value: object) -> bool:
    return (torch := _library("torch")) is not None and isinstance(value, torch.Tensor)


# Devices and streams


def _torchs_backend() -> str:
    return "hip" if _library("torch").version.hip else "cuda"


def _cupys_backend() -> str:
    return "hip" if _library("cupy").cuda.runtime.is_hip else "cuda"


def device_name(device: Any) -> str | None:
    """hipjit's name for a device of one of the libraries. None if it is no such thing."""
    torch, cupy, jax = _library("torch"), _library("cupy"), _library("jax")
    if torch is not None and isinstance(device, torch.device):
        if device.type != "cuda":
            return str(device.type)
        return _torchs_backend() + ("" if device.index is None else f":{device.index}")
    if cupy is not None and isinstance(device, cupy.cuda.Device):
        return f"{_cupys_backend()}:{device.id}"
    if jax is not None and isinstance(device, jax.Device):
        if device.platform != "gpu":
            return str(device.platform)
        return f"{'hip' if 'rocm' in device.client.platform_version.lower() else 'cuda'}:{device.local_hardware_id}"
    return None


def _libraries_on(device: str) -> tuple[Any, Any, int]:
    """PyTorch and CuPy, each None unless it is in use on that kind of GPU; and the GPU's number."""
    backend, _, ordinal = device.partition(":")
    torch, cupy = _library("torch"), _library("cupy")
    return (
        torch if torch is not None and torch.cuda.is_initialized() and _torchs_backend() == backend else None,
        cupy if cupy is not None and _cupys_backend() == backend else None,
        int(ordinal or 0),
    )


def current_stream(device: str) -> int:
    """The handle of the stream that one of the libraries has made current on a GPU, or 0."""
    torch, cupy, ordinal = _libraries_on(device)
    of_torch = 0 if torch is None else torch._C._cuda_getCurrentRawStream(ordinal)
    of_cupy = 0 if cupy is None else cupy.cuda.get_current_stream(ordinal).ptr
    if of_torch and of_cupy and of_torch != of_cupy:
        raise Error("the current streams of PyTorch and CuPy differ; say which to use with stream=", "invalid_argument")
    return of_torch or of_cupy


class _ForeignStream:
    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle


@contextlib.contextmanager
def using_stream(device: str, handle: int) -> Iterator[None]:
    """Has the libraries queue their own work on a stream of hipjit's."""
    torch, cupy, ordinal = _libraries_on(device)
    with contextlib.ExitStack() as stack:
        if torch is not None:
            stack.enter_context(torch.cuda.stream(torch.cuda.ExternalStream(handle, ordinal)))
        if cupy is not None:
            stack.enter_context(cupy.cuda.Device(ordinal))
            if hasattr(cupy.cuda.Stream, "from_external"):
                stack.enter_context(cupy.cuda.Stream.from_external(_ForeignStream(handle)))
            else:
                stack.enter_context(cupy.cuda.ExternalStream(handle, ordinal))
        yield


# Arrays


def describe_other_array(value: Any) -> tuple[str, str, int] | None:
    """As _core.describe_array(), for any library that supports DLPack or the CUDA array interface."""
    if _is_tensor(value):
        why_not_passable(value)  # it raises for a tracer's tensor
        return None
    if hasattr(value, "__dlpack_device__"):
        kind, ordinal = value.__dlpack_device__()
        backend = {2: "cuda", 13: "cuda", 10: "hip"}.get(int(kind))
        place = f"{backend}:{ordinal}" if backend else "the host"
        return str(getattr(value, "dtype", "")), place, 0 if 0 in getattr(value, "shape", ()) else 16
    interface = getattr(value, "__cuda_array_interface__", None)
    return None if interface is None else (interface["typestr"], "", 0 if 0 in interface["shape"] else 16)


def owner_of(array: Any) -> Callable[[], object]:
    """Gives a function that returns what keeps the array's memory alive, or None once the application is done with it.

    In doubt, it keeps the array alive itself.
    """
    if (memory := owned_memory(array)) is None:
        return lambda: array
    if _is_tensor(array):
        return functools.partial(_storage_if_alive, type(memory), _storage_references()(memory))
    return _while_others_hold(memory)


def owned_memory(array: Any) -> Any:
    """A tensor's storage, numpy's root array or CuPy's pooled block. None if the array's memory is borrowed."""
    numpy, cupy = _library("numpy"), _library("cupy")
    if _is_tensor(array) and (storage := array.untyped_storage()).resizable():
        return storage
    if numpy is not None and isinstance(array, numpy.ndarray):
        while isinstance(array.base, numpy.ndarray):
            array = array.base
        return array if array.flags.owndata else None
    if cupy is not None and isinstance(array, cupy.ndarray) and type(array.data.mem).__name__ == "PooledMemory":
        return array.data.mem
    return None


def _while_others_hold(memory: object) -> Callable[[], object]:
    held = [memory]
    # The list has one reference, and the argument is another.
    return lambda: held[0] if sys.getrefcount(held[0]) > 2 else None


def _storage_references() -> Any:
    return _library("torch.multiprocessing.reductions").StorageWeakRef


def _storage_if_alive(storage_class: Any, weak: Any) -> object:
    return storage_class._new_with_weak_ptr(weak.cdata)


# PyTorch

_LEFT_OUT = "{} would leave this launch out; call the kernel through hipjit.torch.op()"


def refuse_tracing() -> None:
    """Raises if PyTorch is recording its operations, or only pretends to run them."""
    if (torch := _library("torch")) is None:
        return
    if torch.jit.is_tracing():
        raise TracedLaunchError(_LEFT_OUT.format("torch.jit.trace"))
    keys = torch._C._TorchDispatchModeKey
    if any(torch._C._get_dispatch_mode(key) for key in (keys.FAKE, keys.PROXY, keys.FUNCTIONAL)) or (
        torch._ops._get_dispatch_mode_pre_dispatch(keys.PROXY)
    ):
        raise TracedLaunchError(_LEFT_OUT.format("PyTorch's tracer"))


def hidden_from_dynamo(function: _Function) -> _Function:
    """After a graph break, torch.compile would go on to compile each function that this one calls."""
    if _library("torch._dynamo") is None:
        return function
    hidden: _Function = _library("torch").compiler.disable(function)
    return hidden


def why_not_passable(tensor: Any) -> str | None:
    """Completes "but is given", for a tensor that has no plain memory."""
    torch = _library("torch")
    if isinstance(tensor, torch._subclasses.FakeTensor) or torch._is_functional_tensor(tensor):
        raise TracedLaunchError(_LEFT_OUT.format("PyTorch's tracer"))
    if tensor.is_meta:
        return "a meta tensor, which has no memory"
    if tensor.is_nested:
        return "a nested tensor; pass its values()"
    if tensor.layout != torch.strided:
        return "a sparse tensor; pass its values(), or use to_dense()"
    if torch._C._functorch.is_batchedtensor(tensor):
        return "a batched tensor of torch.vmap; give the kernel an autograd.Function that has a vmap rule"
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return "a tensor that torch.func is differentiating; launch the kernel inside an autograd.Function"
    if hasattr(tensor, "__tensor_flatten__"):
        return f"a {type(tensor).__name__}, which only wraps other tensors; pass one of those"
    return None


def version_bumper() -> Callable[[tuple[Any, ...]], object]:
    """A function that tells autograd that tensors have been written to."""
    torch = _library("torch")
    if torch.__version__ >= "2.5":
        return torch._C._increment_version  # type: ignore[no-any-return]
    return lambda tensors: [torch._C._increment_version(each) for each in tensors if not each.is_inference()]


def without_gradients() -> contextlib.AbstractContextManager[object]:
    torch = _library("torch")
    return contextlib.nullcontext() if torch is None else torch.no_grad()


def watching_writes(will_write: Callable[[Any], None]) -> contextlib.AbstractContextManager[object]:
    """Calls `will_write` with each tensor that one of PyTorch's own operations is about to change."""
    return contextlib.nullcontext() if _library("torch") is None else _write_watcher_class()(will_write)


@functools.cache
def _write_watcher_class() -> Any:
    def __torch_dispatch__(self: Any, operator: Any, _types: object, args: Any = (), kwargs: Any = None) -> object:
        for index, parameter in enumerate(operator._schema.arguments):
            # Batch norm's schemas do not mark the statistics that it updates.
            is_statistic = parameter.name in ("running_mean", "running_var")
            if is_statistic or (parameter.alias_info is not None and parameter.alias_info.is_write):
                given = args[index] if index < len(args) else (kwargs or {}).get(parameter.name)
                for each in given if isinstance(given, list | tuple) else [given]:
                    if _is_tensor(each):
                        self.will_write(each)
        return operator(*args, **(kwargs or {}))

    base: Any = _library("torch.utils._python_dispatch").TorchDispatchMode

    class WriteWatcher(base):  # type: ignore[misc]
        def __init__(self, will_write: Callable[[Any], None]) -> None:
            super().__init__()
            self.will_write = will_write

    # Set afterwards, since PyTorch would wrap it in a function that takes a second to import.
    WriteWatcher.__torch_dispatch__ = __torch_dispatch__
    return WriteWatcher
