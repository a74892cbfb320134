"""Tunes a TunedKernel on the arguments of one call."""

import dataclasses
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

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
        # Trials disturb and restore whole arrays. With no other thread to see that, the memory for copies is saved.
        self._needs_copies = threading.active_count() > 1
        self._copying = threading.Lock()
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
            return _tuning.tune(tuned._program._native, self._device, id, tuned._space, self._prepare, settings)
        except Error:
            if self._refusals and not self._has_launched:
                raise self._refusals[0] from None
            raise
        finally:
            bar.clear()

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
            self._arguments = with_outputs_copied(
                self._arguments, written_by(kernel), self._scratch, self._device._native.free_memory
            )
            self._needs_copies = False
