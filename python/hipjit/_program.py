"""Source and options, and all that can be asked of them."""

import os
import re
from collections.abc import Callable, Iterable, Mapping

from hipjit import _core, _tuning
from hipjit._autotune import Geometry, TunedKernel
from hipjit._device import Device, DeviceLike, Module
from hipjit._jit import Jit, Path, list_of
from hipjit._layouts import Layouts, Part
from hipjit._results import Binary, Explanation
from hipjit._tuning import Choice

_FILE_NAME = re.compile(r"[\w./~-]+\.(hip|cu|cc|cpp)")


class Program:
    """HIP source and its options. Threads may share one.

    `options` are clang's, one word a string. `name` is what messages call the source. `headers` are in-memory files by
    name, which win over those on disk. `tag` is any text, which enters the key.

    In the methods, `names` are kernels: plain names, or name expressions such as "scale<float, 256>". Kernels that are
    not templates are compiled whether they are named or not. `device` is a Device, or what Device() takes.
    """

    def __init__(
        self,
        source: str,
        options: Iterable[Path] = (),
        *,
        name: str = "source.hip",
        headers: Mapping[str, str] | None = None,
        tag: str = "",
        jit: Jit | None = None,
    ) -> None:
        if not isinstance(source, str):
            raise TypeError(f"source must be a str, not {type(source).__name__}; for a file, use Program.from_file()")
        if _FILE_NAME.fullmatch(source):
            raise ValueError(f"{source!r} is a file's name, and no source text; use Program.from_file()")
        self._set_up(_core.Source.text(source, name), options, headers, tag, jit)

    @classmethod
    def from_file(
        cls,
        path: Path,
        options: Iterable[Path] = (),
        *,
        headers: Mapping[str, str] | None = None,
        tag: str = "",
        jit: Jit | None = None,
    ) -> "Program":
        """Reads the file now. A quoted include finds the files beside it."""
        return cls.__new__(cls)._set_up(_core.Source.file(os.fsencode(path)), options, headers, tag, jit)

    @classmethod
    def from_bitcode(cls, path: Path, *, jit: Jit | None = None) -> "Program":
        """A part for link() that was built elsewhere: LLVM bitcode, NVIDIA's LTO-IR, or an object file for the host."""
        return cls.__new__(cls)._set_up(_core.Source.bitcode(os.fsencode(path)), (), None, "", jit)

    @classmethod
    def generated(
        cls,
        id: str,
        generate: Callable[[], str],
        options: Iterable[Path] = (),
        *,
        headers: Mapping[str, str] | None = None,
        tag: str = "",
        jit: Jit | None = None,
    ) -> "Program":
        """`generate` runs once, when the Program is first used. Code that was cached for another text is a miss."""

        def generate_text() -> str:
            text = generate()
            if not isinstance(text, str):
                raise TypeError(f"the generator of {id!r} must return a str, not {type(text).__name__}")
            text.encode()  # for its clear error, if the text is no valid Unicode
            return text

        source = _core.Source.generated(id, generate_text)
        return cls.__new__(cls)._set_up(source, options, headers, tag, jit, generate_text)

    def _set_up(
        self,
        source: _core.Source,
        options: Iterable[Path],
        headers: Mapping[str, str] | None,
        tag: str,
        jit: Jit | None,
        generator: object = None,
    ) -> "Program":
        for name, text in (headers or {}).items():
            source = source.with_header(name, text)
        if tag:
            source = source.with_tag(tag)
        self._jit = jit or Jit.default()
        words = [os.fsencode(word) for word in list_of(options, "options")]
        self._native = self._jit._native.program(source, words)
        # The native source only borrows its generator, so that the garbage collector sees that one's references.
        self._layouts = Layouts(self._jit._native, self._jit._config, [Part(source, words, generator)])
        return self

    def _open(self, device: DeviceLike) -> Device:
        if device is None:
            device = _tuning.tuned_device.get()
        return device if isinstance(device, Device) else Device(device, jit=self._jit)

    def compile(self, target: str, names: Iterable[str] = ()) -> Binary:
        """The code for a target such as "gfx942", from a cache or compiled. It needs no GPU."""
        return self._native.compile(target, list_of(names, "names"))

    def lookup(self, target: str, names: Iterable[str] = ()) -> Binary | None:
        """As compile(), but a miss gives None."""
        return self._native.lookup(target, list_of(names, "names"))

    def why(self, target: str, names: Iterable[str] = ()) -> Explanation:
        """Whether compile() would hit, and if not, why. It compiles nothing."""
        return self._native.why(target, list_of(names, "names"))

    def kernel(self, name: str, device: DeviceLike = None) -> _core.Kernel:
        """Compiles if need be, and loads. Asking again does not see an edited header; a new Program does."""
        return self._native.kernel(self._open(device)._native, name, self._layouts)

    def try_kernel(self, name: str, device: DeviceLike = None) -> _core.Kernel | None:
        """As kernel(), if that needs no compile. Otherwise it starts one in the background, and gives None.

        If that compile fails, later calls raise its error.
        """
        return self._native.try_kernel(self._open(device)._native, name, self._layouts)

    def module(self, names: Iterable[str] = (), device: DeviceLike = None) -> Module:
        """Loads these kernels together, so that they share the source's device variables."""
        opened = self._open(device)
        return Module(self._native.module(opened._native, list_of(names, "names")), opened, self._layouts)

    def link(self, *others: "Program") -> "Program":
        """A Program of this one and the others. Each part is compiled, with its own options, and cached by itself."""
        linked = Program.__new__(Program)
        linked._jit = self._jit
        linked._native = self._native.link([other._native for other in others])
        parts = [part for each in (self, *others) for part in each._layouts.parts]
        linked._layouts = Layouts(self._jit._native, self._jit._config, parts)
        return linked

    def tune(
        self,
        id: str,
        space: Mapping[str, Iterable[int]],
        prepare: Callable[[Choice], Callable[[], object] | None],
        *,
        device: DeviceLike = None,
        check: Callable[[Choice], object] | None = None,
        reference: Callable[[], object] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        scratch: Iterable[object] = (),
        reset: Callable[[], object] | None = None,
        start: Mapping[str, int] | None = None,
        progress: Callable[[int, int], object] | None = None,
        budget: int = 1024,
        time_limit: float | None = None,
        seed: int = 0,
        cold_cache: bool = False,
    ) -> Choice:
        """The fastest combination of the values in `space`: the choice that is stored, or a new one.

        A choice is stored for this program, id, space and model of device, so `id` must stand for all else that bears
        on it, such as the problem's size.

        `prepare(choice)` gets a candidate's kernels, on several threads at once; their default device is the tuned
        one. It returns a function that launches them once, and that is timed. None rules the candidate out, as does a
        CompileError, a LimitError or a lack of memory.

        The arrays that the kernels can write are restored, but for those in `scratch`. `reset()` restores other data,
        before each run. `check(choice)` is called after a candidate has run, and rules it out by returning False or
        failing an assertion. `progress(done, total)` counts candidates. The rest is as for autotune().
        """
        opened = self._open(device)
        if hasattr(scratch, "shape"):
            raise TypeError("scratch must be a list of arrays")
        settings = _tuning.Settings(
            budget=budget,
            time_limit=time_limit,
            seed=seed,
            start=dict(start or {}),
            rtol=rtol,
            atol=atol,
            cold_cache=cold_cache,
            scratch=list(scratch),
            reference=reference and _tuning.as_reference(reference, opened),
            check=check and _tuning.as_check(check),
            reset=reset,
            progress=progress,
        )

        def prepare_trial(choice: Choice) -> _tuning.Trial | None:
            work = prepare(choice)
            return None if work is None else _tuning.as_trial(work, opened)

        return _tuning.tune(self._native, opened, id, _tuning.axes_of(space), prepare_trial, settings)[0]

    def autotune(
        self,
        name: str,
        space: Mapping[str, Iterable[int]],
        *,
        launch: Callable[..., Geometry | None],
        key: Callable[..., object] | None = None,
        start: Mapping[str, int] | None = None,
        reference: Callable[..., object] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        scratch: Callable[..., Iterable[object]] | None = None,
        device: DeviceLike = None,
        budget: int = 1024,
        time_limit: float | None = None,
        seed: int = 0,
        cold_cache: bool = False,
    ) -> TunedKernel:
        """A kernel that is tuned once for each key, on the arguments of its first call, which it leaves as they were.

        `name` is such as "rms<{T}, {block}>". Each field is an axis of `space`, or a keyword of the call.
        `launch(choice, *arguments)` gives (grid, block) or (grid, block, shared_bytes); None rules the choice out.
        `key(*arguments)` gives what else the best choice depends on, besides the keywords and the arrays' dtypes.

        `reference(*arguments)` does what the kernel should. Without one, the winner is among the most candidates that
        agree. Floats agree within `atol + rtol * abs(expected)`, by default as suits their type. `scratch(*arguments)`
        lists arrays that are neither compared nor restored.

        `start` is tried first, and is used where tuning is off. A space of more than `budget` candidates is searched,
        from a sample that `seed` decides. After `time_limit` seconds no more are prepared. `cold_cache` empties the
        device's cache before each timed run. `device` is by default that of the arrays.
        """
        settings = _tuning.Settings(
            budget=budget,
            time_limit=time_limit,
            seed=seed,
            start=dict(start or {}),
            rtol=rtol,
            atol=atol,
            cold_cache=cold_cache,
        )
        return TunedKernel(
            self,
            name,
            _tuning.axes_of(space),
            settings,
            launch=launch,
            key=key,
            reference=reference,
            scratch=scratch,
            device=device,
        )

    def __reduce__(self) -> tuple[object, ...]:
        raise TypeError("a Program cannot be pickled; make one in each process, and they will share the cache")
