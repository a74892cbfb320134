"""A kernel that tunes itself on its first call with each kind of arguments."""

import inspect
import itertools
import operator
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from hipjit import _core, _keywords, _libraries, _tuning
from hipjit._device import Device, DeviceLike
from hipjit._errors import CompileError, Error
from hipjit._names import dtype_name, spell
from hipjit._trials import Trials, written_by

if TYPE_CHECKING:
    from hipjit._program import Program

Size = int | Sequence[int]
# The grid and the block, and optionally the bytes of dynamic shared memory.
Geometry = tuple[Size, Size] | tuple[Size, Size, int]

_summarize = _core.summarize_arguments


class TunedKernel:
    """From Program.autotune(). Call it with the kernel's arguments, and a keyword for each other field of its name.

    The first call with a key finds the stored choice, or tunes. Every call then launches once. Threads may share one.
    """

    def __init__(
        self,
        program: "Program",
        name: str,
        space: _tuning.Space,
        settings: _tuning.Settings,
        *,
        launch: Callable[..., Geometry | None],
        key: Callable[..., object] | None,
        reference: Callable[..., object] | None,
        scratch: Callable[..., Iterable[object]] | None,
        device: DeviceLike,
    ) -> None:
        for role, function in ("launch", launch), ("key", key), ("reference", reference), ("scratch", scratch):
            if function is not None and not callable(function):
                raise TypeError(f"{role} must be a function that takes the kernel's arguments, not {function!r}")
        if settings.start and settings.start.keys() != dict(space).keys():
            raise ValueError(f"start has {', '.join(settings.start)}, but the axes are {', '.join(dict(space))}")
        self._program, self._name, self._space, self._settings = program, name, space, settings
        self._launch, self._key, self._reference, self._scratch, self._device = launch, key, reference, scratch, device
        self._fields = {field for _, field, _, _ in string.Formatter().parse(name) if field is not None}
        self._written: tuple[int, ...] | None = None  # as written_by() gives, for any kernel that was chosen
        self._chosen: dict[object, tuple[_core.Kernel, dict[str, Any]]] = {}

    def __call__(self, *arguments: object, stream: object = None, **keywords: object) -> None:
        traits, plain = _summarize(arguments)
        try:
            key = None if self._key is None else self._key(*plain)
            kernel, choice = self._chosen[(traits, key, *keywords.items())]
        except (KeyError, TypeError):
            kernel, choice = _libraries.hidden_from_dynamo(self._choose)(arguments, keywords, stream)
        geometry = self._launch(choice, *plain)
        if stream is None and type(geometry) is tuple and len(geometry) == 2:
            kernel(*geometry, *arguments)
        else:
            self._launch_with(kernel, self._require(geometry, choice), arguments, stream)

    # What torch.compiler.disable() sets, without importing PyTorch: the graph breaks at the call, and for this reason.
    vars(__call__).update(_torchdynamo_disable=True, _torchdynamo_disable_msg="call it through hipjit.torch.op()")

    def choice(self, *arguments: object, **keywords: object) -> dict[str, int]:
        """The values that a call with these arguments uses. It tunes if need be, and leaves the arrays as they are."""
        chosen = self._choose(arguments, keywords)[1]
        return {axis: chosen[axis] for axis, _ in self._space}

    def _require(self, geometry: Geometry | None, choice: dict[str, Any]) -> Geometry:
        if geometry is None:
            raise Error(
                f"launch rules out {choice}, which was chosen for {self._name} under the same key;"
                " make the key tell these arguments from those that it was tuned with",
                "invalid_argument",
            )
        return geometry

    @staticmethod
    def _launch_with(kernel: _core.Kernel, geometry: Geometry, arguments: Sequence[object], stream: object) -> None:
        if not isinstance(geometry, tuple | list) or len(geometry) not in (2, 3):
            raise TypeError(f"launch must return (grid, block), (grid, block, shared_bytes) or None, not {geometry!r}")
        shared_bytes = geometry[2] if len(geometry) == 3 else 0
        kernel(geometry[0], geometry[1], *arguments, shared_bytes=shared_bytes, stream=stream)

    def _name_for(self, choice: dict[str, Any]) -> str:
        return self._name.format_map({each: spell(choice[each]) for each in self._fields})

    def _kernel_for(self, choice: dict[str, Any], device: Device) -> _core.Kernel:
        return self._program.kernel(self._name_for(choice), device)

    def _check_keywords(self, keywords: dict[str, object]) -> None:
        _keywords.check_against_name(keywords.keys(), self._name, self._fields, {axis for axis, _ in self._space})

    def _check_count(self, count: int) -> None:
        """Python's own error would name only a lambda."""
        for role, function, extra in ("key", self._key, 0), ("launch", self._launch, 1):
            try:
                if inspect.isfunction(function):
                    inspect.signature(function, follow_wrapped=False).bind(*[None] * (count + extra))
            except TypeError as error:
                raise TypeError(
                    f"the {role} of {self._name} cannot take this call's {count} arguments: {error};"
                    " give the kernel's arguments by position, with no grid or block"
                ) from None

    def _candidates(self, keywords: dict[str, object]) -> Iterator[dict[str, Any]]:
        """The start comes first."""
        axes = [axis for axis, _ in self._space]
        others = (dict(zip(axes, each, strict=True)) for each in itertools.product(*(v for _, v in self._space)))
        return (keywords | values for values in filter(None, itertools.chain([self._settings.start], others)))

    def _any_candidate(
        self,
        device: Device,
        keywords: dict[str, object],
        suits: Callable[[dict[str, Any]], object] = bool,
    ) -> tuple[_core.Kernel, dict[str, Any]]:
        """One that compiles. One that is cached comes first, since a pack has only a few."""
        self._check_keywords(keywords)

        def is_cached(choice: dict[str, Any]) -> bool:
            return self._program._native.is_cached_for(device._native, self._name_for(choice))

        cached = filter(is_cached, itertools.islice(self._candidates(keywords), 256))
        failure, compiles_left = None, 64
        for choice in filter(suits, itertools.chain(cached, self._candidates(keywords))):
            try:
                return self._kernel_for(choice, device), choice
            except Error as error:
                failure = failure or error
                if error.code not in ("compile_failed", "limit_exceeded", "not_cached", "no_compiler"):
                    raise
                if isinstance(error, CompileError) and (compiles_left := compiles_left - 1) == 0:
                    break
        raise failure or ValueError(f"{self._name} has no candidate: its space is empty, or launch rules out each")

    def _choose(
        self, arguments: tuple[object, ...], keywords: dict[str, object], stream: object = None
    ) -> tuple[_core.Kernel, dict[str, Any]]:
        _libraries.refuse_tracing()
        self._check_keywords(keywords)
        traits, plain = _summarize(arguments)
        self._check_count(len(plain))
        key = None if self._key is None else self._key(*plain)
        described = [_core.describe_array(value) or _libraries.describe_other_array(value) for value in plain]
        id = self._id_for([each for each in described if each], keywords, key)
        if (known := self._chosen.get((traits, key, *keywords.items()))) is not None:
            return known
        device = self._open([each[1] for each in described if each])

        def geometry_of(choice: dict[str, Any]) -> Geometry | None:
            return self._launch(choice, *plain)

        _keywords.refuse_unused_settings(keywords.keys() - self._fields, geometry_of, self._candidates(keywords))
        # A call that can write nothing, as with an empty batch, could not tell a wrong candidate. So any will do.
        has_no_grid = _is_empty(next(filter(None, map(geometry_of, self._candidates(keywords))), None))
        if has_no_grid or any(each and each[2] == 0 for each in described):
            chosen = self._any_candidate(device, keywords, geometry_of)
            outputs = [each for index, each in enumerate(described) if each and index in written_by(chosen[0])]
            if outputs and all(alignment == 0 for _, _, alignment in outputs):
                return self._remember((traits, key, *keywords.items()), chosen)
            if _is_empty(geometry_of(chosen[1])):
                return chosen  # the next call with this key may have work
        values, is_provisional = Trials(self, device, arguments, plain, keywords).tune(id, stream)
        choice = keywords | values
        chosen = self._kernel_for(choice, device), choice
        if is_provisional:
            self._note_written(chosen[0])
            return chosen  # the next call may have data that shows a wrong candidate
        return self._remember((traits, key, *keywords.items()), chosen)

    def _remember(
        self, call: object, chosen: tuple[_core.Kernel, dict[str, Any]]
    ) -> tuple[_core.Kernel, dict[str, Any]]:
        self._chosen[call] = chosen
        self._note_written(chosen[0])
        return chosen

    def _note_written(self, kernel: _core.Kernel) -> None:
        self._written = tuple({*written_by(kernel), *(self._written or ())})

    def _id_for(self, arrays: list[tuple[str, str, int]], keywords: dict[str, object], key: object) -> str:
        remarks = {0: "(empty)", 16: ""}
        words = [self._name, *(dtype + remarks.get(aligned, f"(aligned to {aligned})") for dtype, _, aligned in arrays)]
        words += [f"{name}={_spell_key(value, f'the keyword {name}')}" for name, value in sorted(keywords.items())]
        words += [
            f"{name}={value}" for name in ("rtol", "atol") if (value := getattr(self._settings, name)) is not None
        ]
        return " ".join(words + ([] if key is None else [f"key={_spell_key(key)}"]))

    def _open(self, places: list[str]) -> Device:
        """The device that was named, or else that of the arrays."""
        gpus = [each for each in places if each != "the host"]
        if self._device is not None or not places:
            return self._program._open(self._device)
        return self._program._open((gpus[0] or None) if gpus else "cpu")

    def __repr__(self) -> str:
        return f"<hipjit.TunedKernel {self._name}>"


def _is_empty(geometry: object) -> bool:
    if not isinstance(geometry, tuple | list) or not geometry:
        return False
    grid = geometry[0]
    return 0 in (grid if isinstance(grid, tuple | list) else [grid])


def _spell_key(value: Any, role: str = "a key") -> str:
    """The same in every process."""
    if isinstance(value, tuple):
        return f"({', '.join(_spell_key(each, role) for each in value)})"
    if value is None or isinstance(value, bool | str):
        return repr(value)
    if isinstance(value, float):
        return repr(float(value))
    if (name := dtype_name(value)) is not None:
        return name
    if hasattr(value, "__index__") and not hasattr(value, "__dlpack__"):
        return str(operator.index(value))
    raise TypeError(f"{role} is made of numbers, strings, dtypes and tuples of them, not of {type(value).__name__}")
