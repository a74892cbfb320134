"""The C API through ctypes. With no GPU: HIPJIT_DEVICE=host python3 scale.py PREFIX/lib/libhipjit.so.1"""

import ctypes
import sys
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_float, c_int64, c_size_t, c_void_p, sizeof

SOURCE = b"template <class T> __global__ void scale(T factor, T* data) { data[threadIdx.x] *= factor; }"


class LaunchConfig(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_size_t),
        ("grid", c_int64 * 3),
        ("block", c_int64 * 3),
        ("shared_bytes", c_size_t),
        ("stream", c_void_p),
    ]


class Argument(ctypes.Structure):
    _fields_ = [("value", c_void_p), ("size", c_size_t)]


def main(library: ctypes.CDLL, handles: ExitStack) -> None:
    library.hipjit_last_error.restype = c_char_p

    def call(function: str, *arguments: object) -> None:
        if library["hipjit_" + function](*arguments) != 0:
            raise RuntimeError(library.hipjit_last_error().decode())

    def make(kind: str, function: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        call(function, *arguments, byref(handle))
        handles.callback(library[f"hipjit_{kind}_destroy"], handle)
        return handle

    name = c_char_p(b"scale<float>")
    target = c_char_p()
    jit = make("jit", "jit_create")
    device = make("device", "device_open", None)
    call("device_target", device, byref(target))
    program = make("program", "program_from_text", jit, SOURCE, None, c_size_t(0))
    binary = make("binary", "compile", program, target, byref(name), c_size_t(1))
    kernel = make("kernel", "module_kernel", make("module", "module_load", device, binary), name)

    values = (c_float * 4)(1, 2, 3, 4)
    size = c_size_t(sizeof(values))
    data = c_void_p()
    buffer = make("buffer", "buffer_create", device, size)
    call("buffer_upload", buffer, values, size)
    call("buffer_data", buffer, byref(data))

    factor = c_float(2.5)
    arguments = (Argument * 2)(*(Argument(ctypes.addressof(each), sizeof(each)) for each in (factor, data)))
    call("launch", kernel, byref(LaunchConfig(sizeof(LaunchConfig), (1, 1, 1), (4, 1, 1))), arguments, c_size_t(2))
    call("buffer_download", buffer, values, size)
    print(f"{values[3]:g}")  # 10


if __name__ == "__main__":
    with ExitStack() as stack:
        main(ctypes.CDLL(sys.argv[1] if len(sys.argv) > 1 else "libhipjit.so.1"), stack)
