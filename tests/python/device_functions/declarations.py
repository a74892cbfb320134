"""The device functions that ROCm's headers declare, as its own compiler reads them."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

INCLUDES = "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>\n#include <hip/hip_bf16.h>\n"

AREAS = {
    "__clang_hip_math.h": "math",
    "__clang_hip_cmath.h": "math",
    "amd_math_functions.h": "math",
    "amd_hip_fp16.h": "half",
    "amd_hip_bf16.h": "bfloat16",
    "amd_device_functions.h": "integer",
    "amd_hip_atomic.h": "atomic",
    "amd_hip_unsafe_atomics.h": "atomic",
    "amd_warp_functions.h": "warp",
    "amd_warp_sync_functions.h": "warp",
}
INTERNAL = re.compile(r"operator|__(ocml|ockl|llvm|hip)_|__builtin_|__make_mantissa|hip_")
DECLARATION = re.compile(r"^([| `]*)-FunctionDecl .* (\w+) '([^'(]+?) ?\(([^')]*)\)[^']*'")
LOCATION = re.compile(r"[< ](/[^:<>]+):\d+:\d+")
# A template is tried with these for its parameters.
INSTANCES = [{"T": "int", "MaskT": "unsigned long long"}, {"T": "unsigned int", "MaskT": "unsigned long long"}]


@dataclass(frozen=True, order=True)
class Function:
    area: str
    name: str
    parameters: tuple
    result: str

    def __str__(self):
        return f"{self.result} {self.name}({', '.join(self.parameters)})"


def plain(type_name):
    """Without what does not change how it is called."""
    type_name = type_name.replace("__restrict", "").replace("__hip_uint64_t", "unsigned long long").strip()
    type_name = re.sub(r"\b__hip_(u?int\d+_t)", r"\1", type_name)
    return type_name if "*" in type_name else re.sub(r"^const | &$", "", type_name)


def instances_of(function):
    types = (function.result, *function.parameters)
    if not any(re.search(r"\b(Mask)?T\b", each) for each in types):
        return [function]
    all_spelled = ([re.sub(r"\b(Mask)?T\b", lambda word, one=one: one[word[0]], t) for t in types] for one in INSTANCES)
    return [Function(function.area, function.name, tuple(rest), result) for result, *rest in all_spelled]


def declared_functions(clang):
    options = "-x hip --offload-arch=gfx90a --offload-device-only -nogpulib -fsyntax-only -fno-color-diagnostics"
    command = [clang, *options.split(), "-Xclang", "-ast-dump", "-"]
    tree = subprocess.run(command, input=INCLUDES, capture_output=True, text=True, check=True).stdout
    found, file, outer, last, depth = {}, "", "", None, 0
    for line in tree.splitlines():
        # A location names its file only where that differs from the last one's.
        files = [Path(path).name for path in LOCATION.findall(line)]
        file = files[-1] if files else file
        level = line.find("-") // 2
        outer = line if level == 0 else outer
        if last and level == depth + 1 and "-CUDADeviceAttr" in line:
            found.update({(each.name, each.parameters): each for each in instances_of(last)})
        last = last if level > depth else None
        declaration = DECLARATION.match(line)
        is_global = level == 0 or (level == 1 and re.match(r"..(LinkageSpec|FunctionTemplate)Decl", outer))
        if not declaration or not is_global or "instantiat" in line or INTERNAL.match(declaration[2]):
            continue
        area = next((AREAS[name] for name in reversed([file, *files]) if name in AREAS), None)
        # The other templates only convert their arguments for one of the overloads.
        if area and not re.search(r"\b(__T\d?|typename|BinaryOp)\b", line):
            parameters = tuple(plain(each) for each in declaration[4].split(", ") if each not in ("", "void"))
            last, depth = Function(area, declaration[2], parameters, plain(declaration[3])), level
    return sorted(found.values())
