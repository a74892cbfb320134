"""Kernels as JAX's operations."""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy
from jax.experimental.buffer_callback import buffer_callback

from hipjit._core import Kernel
from hipjit._errors import ArgumentError

__all__ = ["call", "inout", "out"]


@dataclass(frozen=True)
class out:
    """Stands for a new array that the kernel writes. It begins with any values."""

    shape: int | Sequence[int]
    dtype: Any


@dataclass(frozen=True, eq=False)
class inout:
    """Stands for a new array that begins as a copy of this one. XLA spares the copy if nothing else needs the old."""

    array: Any


@dataclass(frozen=True)
class _Array:
    """An argument that XLA provides: one of the operation's inputs, one of its results, or both."""

    shape: tuple[int, ...]
    dtype: Any
    is_input: bool
    is_result: bool


@dataclass(frozen=True)
class _Value:
    """Equal numbers may differ for a kernel, as 0.0 and -0.0 do."""

    spelling: str
    value: Any

    def __hash__(self) -> int:
        return hash(self.spelling)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Value) and self.spelling == other.spelling


def call(
    kernel: Kernel,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    *arguments: object,
    shared_bytes: int = 0,
    cluster: int | Sequence[int] = 1,
    cooperative: bool = False,
) -> Any:
    """Launches the kernel, and returns the array for its out() or inout(), or a tuple if it has several.

    A pointer to const takes a JAX array. The other arguments are constants, also under jax.jit. Under jax.vmap the
    kernel runs once for each element of the batch. It has no derivative until you give it one with jax.custom_vjp.
    """
    if not isinstance(kernel, Kernel):
        raise TypeError(f"call() takes what Program.kernel() gives, not {kernel!r}")
    described, inputs = [], []
    for index, (argument, parameter) in enumerate(zip(arguments, kernel._parameters, strict=False)):
        description, array = _describe(argument, *parameter[:2], f"argument {index + 1} of kernel {kernel.info.name}")
        described.append(description)
        inputs += [] if array is None else [array]
    if len(arguments) != len(kernel._parameters):
        kernel(0, 1, *arguments)  # for its error
    sizes = (tuple(each) if isinstance(each, list) else each for each in (grid, block, cluster))
    results = _operation(kernel, *sizes, shared_bytes, cooperative, tuple(described))(*inputs)
    return results[0] if len(results) == 1 else tuple(results)


def _describe(argument: Any, is_pointer: bool, is_const: bool, name: str) -> tuple[_Array | _Value, Any]:
    """And the input that it brings, or None."""
    if isinstance(argument, out):
        shape = tuple(argument.shape) if isinstance(argument.shape, Sequence) else (argument.shape,)
        return _Array(shape, jax.dtypes.canonicalize_dtype(argument.dtype), is_input=False, is_result=True), None
    is_result = isinstance(argument, inout)
    if is_result or (is_pointer and isinstance(argument, jax.Array | numpy.ndarray)):
        if not is_result and not is_const:
            remedy = "make the pointer one to const, or pass hipjit.jax.inout(array)"
            raise ArgumentError(f"{name} can write, but is given a JAX array; {remedy}", "signature_mismatch")
        array = jax.numpy.asarray(argument.array if is_result else argument)
        return _Array(array.shape, array.dtype, is_input=True, is_result=is_result), array
    if isinstance(argument, jax.Array):
        remedy = "give it a constant, or have the kernel take a pointer"
        raise ArgumentError(f"{name} is a value, but is given a JAX array; {remedy}", "signature_mismatch")
    if argument is None or isinstance(argument, int | float | complex | tuple):
        return _Value(repr(argument), argument), None
    # A struct may be changed after the call, and before the kernel runs.
    data = argument.tobytes() if hasattr(argument, "tobytes") else memoryview(argument).tobytes()
    return _Value(f"{type(argument)} {data.hex()}", copy.deepcopy(argument) if not is_pointer else argument), None


@functools.lru_cache(maxsize=1024)
def _operation(
    kernel: Kernel,
    grid: Any,
    block: Any,
    cluster: Any,
    shared_bytes: int,
    cooperative: bool,
    arguments: tuple[_Array | _Value, ...],
) -> Callable[..., Any]:
    """It is kept, so that XLA compiles it once."""
    arrays = [each for each in arguments if isinstance(each, _Array)]
    inputs = [index for index, each in enumerate(arrays) if each.is_input]
    results = [index for index, each in enumerate(arrays) if each.is_result]
    if not results:
        raise TypeError(
            f"kernel {kernel.info.name} is given no hipjit.jax.out() or inout(), so it would have no effect"
        )

    def with_arrays(values: Sequence[object]) -> list[object]:
        rest = iter(values)
        return [each.value if isinstance(each, _Value) else next(rest) for each in arguments]

    # An empty grid launches nothing. So the arguments are checked now, and not inside XLA, which would hide the error.
    kernel(0, block, *with_arrays([numpy.empty(0, each.dtype) for each in arrays]))

    def launch(context: Any, result_buffers: Sequence[object], *input_buffers: object) -> None:
        buffers = dict(zip(inputs, input_buffers, strict=True)) | dict(zip(results, result_buffers, strict=True))
        kernel(
            grid,
            block,
            *with_arrays([_ReadyBuffer(buffers[index]) for index in range(len(arrays))]),
            shared_bytes=shared_bytes,
            stream=None if kernel._device.startswith("host") else _stream_of(context, kernel),
            cluster=cluster,
            cooperative=cooperative,
        )

    operation = jax.custom_jvp(
        buffer_callback(
            launch,
            [jax.ShapeDtypeStruct(arrays[index].shape, arrays[index].dtype) for index in results],
            vmap_method="sequential",
            input_output_aliases={inputs.index(index): results.index(index) for index in inputs if index in results},
        )
    )

    def refuse_derivative(_primals: object, _tangents: object) -> Any:
        raise TypeError(f"kernel {kernel.info.name} has no derivative; wrap hipjit.jax.call in jax.custom_vjp")

    operation.defjvp(refuse_derivative)
    return jax.jit(operation)  # type: ignore[no-any-return]


def _stream_of(context: Any, kernel: Kernel) -> int:
    try:
        return int(context.stream)
    except Exception:
        raise TypeError(f"kernel {kernel.info.name} is on {kernel._device}, but JAX runs it on the CPU") from None


class _ReadyBuffer:
    """XLA has put the buffer in order with its stream, and refuses to be asked for that."""

    def __init__(self, buffer: Any) -> None:
        self._buffer = buffer

    def __dlpack_device__(self) -> object:
        return self._buffer.__dlpack_device__()

    def __dlpack__(self, **_: object) -> object:
        return self._buffer.__dlpack__()
