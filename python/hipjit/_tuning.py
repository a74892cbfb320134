"""Puts Python's functions into the form that the tuner calls."""

import contextvars
import functools
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from hipjit import _core, _libraries
from hipjit._device import Device

Choice = dict[str, int]
Space = list[tuple[str, list[int]]]
# It takes the handle of the stream that is timed.
Trial = Callable[[int], object]

# Each thread has a current GPU of its own, so the threads of a tuning must be told which one is meant.
tuned_device: contextvars.ContextVar[Device | None] = contextvars.ContextVar("tuned_device", default=None)


@dataclass(kw_only=True)
class Settings:
    """The extension reads these into hipjit::TuneOptions."""

    budget: int
    time_limit: float | None
    seed: int
    start: Choice
    rtol: float | None
    atol: float | None
    cold_cache: bool
    stream: object = None  # that the caller named
    scratch: list[object] = field(default_factory=list)
    reference: Trial | None = None
    check: Callable[[Choice], bool] | None = None
    reset: Callable[[], object] | None = None
    progress: Callable[[int, int], object] | None = None

    def __post_init__(self) -> None:
        if not 0 < operator.index(self.budget) < 2**64:
            raise ValueError(f"the budget must be at least one candidate, not {self.budget}")
        if not 0 <= operator.index(self.seed) < 2**64:
            raise ValueError(f"the seed must be an unsigned integer of 64 bits, not {self.seed}")
        self.budget, self.seed = operator.index(self.budget), operator.index(self.seed)
        self.start = {axis: _axis_value(axis, value) for axis, value in self.start.items()}
        self.rtol, self.atol = (None if each is None else float(each) for each in (self.rtol, self.atol))
        self.cold_cache = bool(self.cold_cache)

    @property
    def milliseconds(self) -> int | None:
        return None if self.time_limit is None else math.ceil(min(self.time_limit * 1000, 2**62))


def _axis_value(axis: str, value: int) -> int:
    if not hasattr(value, "__index__") or not -(2**31) <= value < 2**31:
        raise TypeError(f"the values of axis {axis!r} must be integers of 32 bits, not {value!r}")
    return operator.index(value)


def axes_of(space: Mapping[str, Iterable[int]]) -> Space:
    for axis, values in space.items():
        if not isinstance(values, Iterable):
            raise TypeError(f"axis {axis!r} needs a list of integers, not {values!r}")
    return [(axis, [_axis_value(axis, value) for value in values]) for axis, values in space.items()]


def as_check(check: Callable[[Choice], object]) -> Callable[[Choice], bool]:
    """A check may answer, or assert."""

    def passes(choice: Choice) -> bool:
        try:
            answer = check(choice)
        except AssertionError:
            return False
        return answer is None or bool(answer)

    return passes


def as_trial(work: Callable[[], object], device: Device) -> Trial:
    """For a function that may mix launches with its array library's own operations."""
    if not callable(work):
        raise TypeError(f"prepare must return a function that launches the candidate, or None, not {work!r}")
    has_run = False

    def run(stream: int) -> None:
        nonlocal has_run
        with _libraries.using_stream(device.id, stream):
            if has_run:
                work()
                return
            has_run = True
            with _libraries.watching_writes(functools.partial(_core.will_write, device._native)):
                work()

    return run


def as_reference(work: Callable[[], object], device: Device) -> Trial:
    def run() -> None:
        with _libraries.without_gradients():
            work()

    return as_trial(run, device)


def tune(
    program: _core.Program,
    device: Device,
    id: str,
    space: Space,
    prepare: Callable[[Choice], Trial | None],
    settings: Settings,
) -> tuple[Choice, bool]:
    """The choice, and whether it is provisional: made on data that no candidate changed, and to be asked for again."""
    context = contextvars.copy_context()
    context.run(tuned_device.set, device)

    def prepare_in_context(choice: Choice) -> Trial | None:
        return context.copy().run(prepare, choice)

    return context.run(_core.tune, program, device._native, id, space, prepare_in_context, settings)
