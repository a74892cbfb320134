"""Tunes a TunedKernel on the arguments of one call."""

import dataclasses
import operator
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hipjit import _core, _tuning
from hipjit._copies import with_outputs_copied
from hipjit._device import Device
from hipjit._errors import ArgumentError, Error
from hipjit._progress import ProgressBar

if TYPE_CHECKING:
    from hipjit._autotune import TunedKernel


def written_by(kernel: _core.Kernel) -> tuple[int, ...]:
    """The indices of its pointers that are not to const."""
    return tuple(
        index for index, (is_pointer, is_const, _, _) in enumerate(kernel._parameters) if is_pointer and not is_const
    )


class Trials:
    """`plain` is `arguments` without hipjit.strided()."""

    def __init__(
        self,
        tuned: "TunedKernel",
        device: Device,
        arguments: tuple[object, ...],
        plain: Sequence[object],
        keywords: dict[str, object],
    ) -> None:
        self._tuned, self._device, self._keywords = tuned, device, keywords
        self._arguments, self._plain = arguments, plain
        scratch = [] if tuned._scratch is None else tuned._scratch(*plain)
        self._scratch = list(scratch) if isinstance(scratch, list | tuple) else [scratch]
        self._needs_copies = True
        self._copying = threading.Lock()
        self._written: tuple[int, ...] = ()
        self._refusals: list[ArgumentError] = []
        self._has_launched = False

    def tune(self, id: str, stream: object) -> tuple[dict[str, int], bool]:
        tuned, bar = self._tuned, ProgressBar(id)
        progress = bar.show if bar.is_seen else None
        settings = dataclasses.replace(tuned._settings, stream=stream, scratch=self._scratch, progress=progress)
        if (reference := tuned._reference) is not None:
            settings.reference = _tuning.as_reference(
                lambda: reference(*_core.summarize_arguments(self._arguments)[1]), self._device
            )
        try:
            return self._tune_with(id, settings)
        finally:
            bar.clear()

    def _tune_with(self, id: str, settings: _tuning.Settings) -> tuple[dict[str, int], bool]:
        tuned, originals = self._tuned, self._arguments
        try:
            return _tuning.tune(tuned._program._native, self._device, id, tuned._space, self._prepare, settings)
        except Error as error:
            if self._refusals and not self._has_launched:
                raise self._refusals[0] from None
            if error.code != "invalid_argument" or all(map(operator.is_, originals, self._arguments)):
                raise
            if "the reference changes none" in str(error):
                self._undo_reference()
            elif self._has_launched:
                raise
        # A table of pointers, or a reference that ignores its arguments, leads to an output and not to its copy.
        self._arguments = originals
        return self._tune_with(id, settings)

    def _undo_reference(self) -> None:
        """The tuner has restored the copies, and what PyTorch wrote. It cannot see the other libraries' writes."""
        copies = _core.summarize_arguments(self._arguments)[1]
        for index in self._written:
            original: Any = self._plain[index]
            if original is not copies[index] and not hasattr(original, "data_ptr"):
                original[...] = copies[index]

    def _prepare(self, values: dict[str, int]) -> _tuning.Trial | None:
        choice = self._keywords | values
        if (geometry := self._tuned._launch(choice, *self._plain)) is None:
            return None
        kernel = self._tuned._kernel_for(choice, self._device)
        self._copy_outputs_once(kernel)

        def run(_stream: int) -> None:
            try:
                self._tuned._launch_with(kernel, geometry, self._arguments, None)
            except ArgumentError as error:  # another candidate may need less alignment
                self._refusals.append(error)
                raise Error(str(error), "limit_exceeded") from None
            self._has_launched = True

        return run

    def _copy_outputs_once(self, kernel: _core.Kernel) -> None:
        with self._copying:
            if not self._needs_copies:
                return
            self._device.synchronize()  # any stream may be filling them
            self._written = written_by(kernel)
            self._arguments = with_outputs_copied(
                self._arguments, self._written, self._scratch, self._device._native.free_memory
            )
            self._needs_copies = False
