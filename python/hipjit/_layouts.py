"""Asks the compiler about the types of a source, where compiled code does not tell."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from hipjit import _core
from hipjit._errors import Error

_HEADER_NAME = "hipjit_layouts.h"
_HEADER = """
template <class T> __global__ void hipjit_type_of(T*) {}
template <unsigned kSize, unsigned kAlignment> __global__ void hipjit_layout() {}
"""


@dataclass(frozen=True)
class Part:
    """One source of a program, with what keeps its generator alive."""

    source: _core.Source
    options: list[bytes]
    generator: object


class Layouts:
    """Each answer costs a compile, which is cached as any other. It is None where there can be none."""

    def __init__(self, jit: _core.Jit, config: _core.Config, parts: Iterable[Part]) -> None:
        self.parts = tuple(parts)
        self._jit = jit
        self._config = config
        self._answers: dict[tuple[str, str], tuple[str, tuple[str | None, ...]] | None] = {}

    def size_and_alignment(self, struct: str, device: str) -> tuple[int, int] | None:
        answer = self._ask(f"hipjit_layout<sizeof({struct}), alignof({struct})>", device)
        numbers = re.search(r"ILj(\d+)ELj(\d+)E", answer[0]) if answer else None
        return (int(numbers[1]), int(numbers[2])) if numbers else None

    def dtype_of_variable(self, name: str, device: str) -> str | None:
        """Of the numbers that it is made of. None for a struct too."""
        answer = self._ask(f"hipjit_type_of<decltype({name})>", device)
        return _core.dtype_pointed_to(answer[1][0] or "") if answer else None

    def _ask(self, kernel: str, device: str) -> tuple[str, tuple[str | None, ...]] | None:
        """The symbol and the parameters of an instance of one of the header's kernels."""
        if (kernel, device) not in self._answers:
            self._answers[kernel, device] = self._compile(kernel, _core.Device.open(device, self._config))
        return self._answers[kernel, device]

    def _compile(self, kernel: str, device: _core.Device) -> tuple[str, tuple[str | None, ...]] | None:
        for part in self.parts:
            source = part.source.with_header(_HEADER_NAME, _HEADER)
            try:
                program = self._jit.program(source, [*part.options, b"-include", _HEADER_NAME.encode()])
                kernels = program.compile_for(device, [kernel]).kernels
            except Error:
                continue
            for each in kernels:
                if kernel.partition("<")[0] in each.symbol:
                    return each.symbol, each.parameters
        return None
