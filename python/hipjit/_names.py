"""Name expressions from Python's values."""

import operator
from typing import Any

_TYPES = {
    "bool": "bool",
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "long",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned int",
    "uint64": "unsigned long",
    "float16": "__half",
    "bfloat16": "__hip_bfloat16",
    "float32": "float",
    "float64": "double",
    "complex64": "float2",
    "complex128": "double2",
    "float8_e4m3fn": "__hip_fp8_e4m3",
    "float8_e4m3fnuz": "__hip_fp8_e4m3_fnuz",
    "float8_e5m2": "__hip_fp8_e5m2",
    "float8_e5m2fnuz": "__hip_fp8_e5m2_fnuz",
}


def dtype_name(value: Any) -> str | None:
    """Such as "float32", for a dtype or a scalar type of numpy, PyTorch, CuPy or JAX. None for anything else."""
    if type(value).__module__ == "torch" and type(value).__name__ == "dtype":
        return str(value).removeprefix("torch.")
    if isinstance(value, type):
        return value.__name__.rstrip("_") if hasattr(value, "dtype") else None
    return value.name if hasattr(value, "isbuiltin") else None


def spell(value: Any) -> str:
    """A template argument, as source has it."""
    if isinstance(value, str):
        return value
    if (name := dtype_name(value)) is not None:
        if name not in _TYPES:
            raise TypeError(f"HIP has no type for {value!r}; give the name of yours as a str")
        return _TYPES[name]
    if isinstance(value, bool) or dtype_name(type(value)) == "bool":
        return "true" if value else "false"
    if not hasattr(value, "__index__"):
        raise TypeError(f"a template argument is a dtype, an integer, a bool or a str, not {value!r}")
    return str(operator.index(value))


def instance(name: str, *arguments: object) -> str:
    """The name of a template's instance: instance("rms", x.dtype, 256) is "rms<__hip_bfloat16, 256>".

    An argument is a dtype of numpy, PyTorch, CuPy or JAX, an integer, a bool, or a str, which is taken as it is.
    """
    return f"{name}<{', '.join(map(spell, arguments))}>" if arguments else name
