"""Devices, and the code that is loaded on them."""

from typing import TYPE_CHECKING, Any

from hipjit import _core, _libraries
from hipjit._errors import Error
from hipjit._jit import Jit
from hipjit._layouts import Layouts

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


# A Device, or what Device() takes. The libraries' own classes of devices cannot be named here.
DeviceLike = Any


class Device:
    """A GPU, or the host standing in for one.

    `id` is "hip:1", "cuda:0", "host", the number of a GPU, or an array's `device`. Without one, it is what the `device`
    setting names, else the thread's current GPU. `jit` gives the settings.
    """

    def __init__(self, id: DeviceLike = None, *, jit: Jit | None = None) -> None:
        config = (jit or Jit.default())._config
        if id is not None and not isinstance(id, str | int):
            if (name := _libraries.device_name(id)) is None:
                raise TypeError(
                    f"a device is a name such as 'hip:0', the number of a GPU or an array's device, not {id!r}"
                )
            id = name
        if id == "cpu":
            id = config.device if config.device.startswith("host") else "host"
        if isinstance(id, int):
            backend = _core.Device.open(None, config).id.partition(":")[0]
            id = f"{backend}:{id}"
        self._native = _core.Device.open(id, config)

    @property
    def id(self) -> str:
        """Such as "hip:1"."""
        return self._native.id

    @property
    def name(self) -> str:
        """The vendor's name for it."""
        return self._native.name

    @property
    def target(self) -> str:
        """What to compile for, such as "gfx942:sramecc+:xnack-"."""
        return self._native.target

    def synchronize(self) -> None:
        """Waits for all its work."""
        self._native.synchronize()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __reduce__(self) -> tuple[object, ...]:
        return Device, (self.id,)

    def __repr__(self) -> str:
        return f"hipjit.Device({self.id!r})"


class Variable:
    """A __device__ or __constant__ variable, from Module.variable(). Reading and writing first wait for the device."""

    def __init__(self, name: str, memory: _core.Memory, device: Device, layouts: Layouts) -> None:
        self._name = name
        self._memory = memory
        self._layouts = layouts
        self._device = device

    @property
    def nbytes(self) -> int:
        """Its size."""
        return self._memory.size

    def read(self) -> bytes:
        """Its bytes, for numpy.frombuffer() or struct.unpack()."""
        self._device.synchronize()
        return self._memory.read()

    def write(self, value: "ReadableBuffer") -> None:
        """Sets it from a numpy array or scalar, a ctypes object or bytes, which must have exactly its size.

        Numbers must be of the variable's own type. Bytes and structs are taken as they are.
        """
        data = value.tobytes() if hasattr(value, "tobytes") else memoryview(value).tobytes()
        if len(data) != self.nbytes:
            raise Error(f"variable {self._name} has {self.nbytes} bytes, but is given {len(data)}", "invalid_argument")
        given = _dtype_of(value)
        wanted = None if given is None else self._layouts.dtype_of_variable(self._name, self._device.id)
        if wanted not in (None, given):
            raise Error(f"variable {self._name} is made of {wanted}, but is given {given}", "invalid_argument")
        self._device.synchronize()
        self._memory.write(data)


def _dtype_of(value: Any) -> str | None:
    """Of the numbers in a buffer; those of a complex number are its parts. None for bytes and for structs."""
    if hasattr(value, "dtype"):
        dtype = value.dtype
        name = f"float{dtype.itemsize * 4}" if dtype.kind == "c" else str(dtype)
        return None if dtype.names or name == "uint8" or dtype.name.startswith(("void", "bytes")) else name
    view = memoryview(value)
    code = view.format.lstrip("<@=")
    kind = next(
        (name for codes, name in (("bhilqn", "int"), ("HILQN", "uint"), ("efd", "float")) if code in set(codes)), None
    )
    return kind and f"{kind}{view.itemsize * 8}"


class Module:
    """Code that is loaded on a device, from Program.module(). Its kernels share its variables."""

    def __init__(self, native: _core.Module, device: Device, layouts: Layouts) -> None:
        self._native = native
        self._layouts = layouts
        self._device = device

    def kernel(self, name: str) -> _core.Kernel:
        """Takes a plain name, or a name expression that the module was asked for."""
        return self._native.kernel(self._device._native, name, self._layouts)

    def variable(self, name: str) -> Variable:
        """A variable that is not static, such as "table" or "tuning::steps"."""
        return Variable(name, self._native.variable(name), self._device, self._layouts)
