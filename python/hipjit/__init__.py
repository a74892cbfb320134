"""Compiles HIP kernels at run time, and pays for each compile once.

program = hipjit.Program(source, options=["-O3"])
scale = program.kernel("scale<float>")
scale(grid, block, 2.0, x, n)
"""

import importlib as _importlib
import os as _os
import typing as _typing

from hipjit import _core, _rocm
from hipjit._autotune import TunedKernel
from hipjit._core import Kernel
from hipjit._core import version as __version__
from hipjit._device import Device, Module, Variable
from hipjit._errors import ArgumentError, CompileError, Error, LimitError
from hipjit._jit import Jit
from hipjit._libraries import strided
from hipjit._names import instance
from hipjit._program import Program
from hipjit._results import Binary, Counters, Explanation, KernelInfo, WarmFailure, WarmReport

__all__ = [
    "ArgumentError",
    "Binary",
    "CompileError",
    "Counters",
    "Device",
    "Error",
    "Explanation",
    "Jit",
    "Kernel",
    "KernelInfo",
    "LimitError",
    "Module",
    "Program",
    "TunedKernel",
    "Variable",
    "WarmFailure",
    "WarmReport",
    "__version__",
    "instance",
    "strided",
]

if _typing.TYPE_CHECKING:
    from hipjit import jax as jax
    from hipjit import torch as torch
else:

    def __getattr__(name):
        """hipjit.torch and hipjit.jax import their frameworks, and so are imported on first use."""
        if name in ("torch", "jax"):
            return _importlib.import_module(f"hipjit.{name}")
        raise AttributeError(f"module 'hipjit' has no attribute {name!r}")


_core.use_rocm(_os.fsencode(_rocm.library_folder() or ""))

# Tracebacks and pickles then name the package, and not its private modules.
for _name in set(__all__) - {"__version__"}:
    globals()[_name].__module__ = __name__
