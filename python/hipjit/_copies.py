"""Copies of a call's outputs, for tuning where saving and restoring the arrays would not keep the caller's data."""

import sys
import threading
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from hipjit._libraries import owned_memory, strided

# A copy lies at the same distance from such a boundary, since a candidate's speed or fitness may depend on that.
_ALIGNMENT = 256
# The library would keep the memory of a larger copy, such as that of a whole KV cache, in its pool.
_MOST_BYTES_BEHIND_VIEW = 1 << 30


@dataclass
class _Allocation:
    """All of the memory behind an array, since a kernel that is given a view may reach beyond it."""

    library: Any
    bytes: Any  # an array of that library

    @staticmethod
    def of(array: Any) -> "_Allocation | None":
        """None for borrowed memory, whose end is unknown, and for memory of a special kind."""
        torch, cupy, numpy = map(sys.modules.get, ("torch", "cupy", "numpy"))
        if torch is not None and isinstance(array, torch.Tensor):
            is_plain = type(array) in (torch.Tensor, torch.nn.Parameter) and array.layout == torch.strided
            if not is_plain or array.is_nested or array.is_meta or array.is_pinned():
                return None
        if (memory := owned_memory(array)) is None:
            return None
        if torch is not None and isinstance(array, torch.Tensor):
            return _Allocation(torch, array.new_empty(0, dtype=torch.uint8).set_(memory))
        if cupy is not None and isinstance(array, cupy.ndarray):
            return _Allocation(cupy, cupy.ndarray(memory.size, "u1", cupy.cuda.MemoryPointer(memory, 0)))
        return None if memory.dtype.hasobject else _Allocation(numpy, memory.ravel("K").view("u1"))

    def holds(self, array: Any) -> bool:
        is_alike = type(array).__module__.partition(".")[0] == self.library.__name__
        return is_alike and 0 <= _address_of(array) - _address_of(self.bytes) < len(self.bytes)

    def copied(self) -> "_Allocation":
        size = len(self.bytes)
        if self.library.__name__ == "cupy":
            with self.bytes.device:
                return self._copied_into(self.library.empty(size + _ALIGNMENT, "u1"))
        if self.library.__name__ == "torch":
            return self._copied_into(self.bytes.new_empty(size + _ALIGNMENT))
        return self._copied_into(self.library.empty(size + _ALIGNMENT, "u1"))

    def _copied_into(self, room: Any) -> "_Allocation":
        start = (_address_of(self.bytes) - _address_of(room)) % _ALIGNMENT
        copy = room[start : start + len(self.bytes)]
        copy[:] = self.bytes
        return _Allocation(self.library, copy)

    def view_like(self, array: Any, offset: int) -> Any:
        if self.library.__name__ == "torch":
            first = (self.bytes.storage_offset() + offset) // array.element_size()
            view = array.new_empty(0).set_(self.bytes.untyped_storage(), first, array.shape, array.stride())
            view.grad = array.grad if array.is_leaf else None  # an optimizer's reference reads it
            return view
        if self.library.__name__ == "cupy":
            return self.library.ndarray(array.shape, array.dtype, self.bytes.data + offset, array.strides)
        return self.library.ndarray(array.shape, array.dtype, self.bytes, offset, array.strides).view(type(array))


def _address_of(array: Any) -> int:
    if hasattr(array, "data_ptr"):
        return int(array.data_ptr())
    return int(array.data.ptr if hasattr(array, "__cuda_array_interface__") else array.ctypes.data)


def with_outputs_copied(
    arguments: Sequence[object], written: Collection[int], scratch: Iterable[object], free_bytes: Callable[[], int]
) -> tuple[object, ...]:
    """The arguments, with a copy for each array that is written and for all that share its memory.

    Nothing is copied unless other threads could use the outputs, or one is a view, beyond which the kernel may write.
    An array stays itself if it shares its memory with `scratch`, or if PyTorch, CuPy or numpy does not own that.
    """
    arrays: list[Any] = [each.array if isinstance(each, strided) else each for each in arguments]
    allocations = [_Allocation.of(each) for each in arrays]
    kept = [each for each in map(_Allocation.of, scratch) if each]
    outputs = {
        index: allocation
        for index, allocation in enumerate(allocations)
        if index in written and allocation and allocation.holds(arrays[index])
        if not any(each.holds(arrays[index]) for each in kept)
    }
    has_threads = threading.active_count() > 1
    if not has_threads:
        outputs = {index: each for index, each in outputs.items() if len(each.bytes) <= _MOST_BYTES_BEHIND_VIEW}
        if all(arrays[index].nbytes == len(each.bytes) for index, each in outputs.items()):
            return tuple(arguments)
    result = list(arguments)
    for index, allocation in outputs.items():
        if result[index] is not arguments[index]:
            continue
        if len(allocation.bytes) > free_bytes() // 2:
            message = f"argument {index + 1} is too large to copy, so no other thread may use it while it is tuned on"
            if has_threads:
                warnings.warn(message, RuntimeWarning, stacklevel=1)
            continue
        copy = allocation.copied()
        for other, array in enumerate(arrays):
            if allocations[other] and allocation.holds(array):
                view = copy.view_like(array, _address_of(array) - _address_of(allocation.bytes))
                result[other] = strided(view) if isinstance(arguments[other], strided) else view
    return tuple(result)
