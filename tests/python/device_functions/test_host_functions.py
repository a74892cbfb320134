"""Each device function of ROCm 7 that the host has gives what an AMD GPU gives, and the manual lists the others."""

import glob
import re
from pathlib import Path

import numpy as np
import pytest
from declarations import INCLUDES, declared_functions
from device_arrays import array_makers

import hipjit

HERE = Path(__file__).parent
HEAD = INCLUDES + (HERE / "calls.hip").read_text()
SLOT = np.dtype([("reals", "f8", 2), ("bits", "i8")])
THREADS = 256

REALS = [0.0, -0.0, 1, -1, 0.5, -2.5, 3.5, 0.1, 1e-6, -0.75, 37.3, 3e9, -3e9, np.inf, -np.inf, np.nan]
INTEGERS = [0, 1, -1, 2, 3, -7, 31, 32, 64, 255, 0x1234567, 2**31 - 1, -(2**31), 2**53 + 1, 2**63 - 1, -(2**63)]
# For the functions that are defined, or quick, only on part of their range.
MODERATE_REALS = [0.0, 0.25, 1, 1.5, 0.5, 2.5, 3.5, 0.1, 1e-3, 0.75, 37.3, 100.5, 7, 12.25, 2, 24.5]
SMALL_INTEGERS = list(range(16))
TAKE_MODERATE_REALS = re.compile(
    r"__(float|double|half)2u?(int|ll|short)_|l+(rint|round)|[jy]nf?$"
    r"|__(sin|cos|tan|sincos|pow)f|unsafeAtomicM|cyl_"
)
TAKE_SMALL_INTEGERS = re.compile(r"scalbln|__sad|__bitextract|__fns|powi|pow$|__shfl")

EPSILONS = {"double": 2.0**-52, "float": 2.0**-23, "half": 2.0**-10, "bfloat16": 2.0**-7}
# Errors in units of the last place. OpenCL's bounds, which AMD's library keeps to, are 16 at most. All else is exact.
APPROXIMATE = re.compile(
    r"(__|h2?)?(a?(sin|cos|tan)(h|pi)?|atan2|sincos(pi)?|exp(2|10|m1)?|log(2|10|1p)?|powi?|r?cbrt|rsqrt|r?hypot|r?norm(\dd)?"
    r"|erfc?(inv|x)?|normcdf(inv)?|[lt]gamma|[jy][01n]|cyl_bessel_i\d|frsqrt_rn|fsqrt_rn|fdivide)f?$|h2?(rcp|sqrt)$"
)
# Near their zeros the bound of these is absolute.
HAVE_ABSOLUTE_ERROR = re.compile(r"([jy][01n]|lgamma|__(sin|cos|tan|sincos|log\d*)|h2?(sin|cos))f?$")


def argument(function, index):
    """The text of an argument, and the statement that comes before the call."""
    kind = function.parameters[index]
    if index == 0 and function.name.endswith(("_sync", "__syncwarp")):
        return "~0ULL", ""
    if function.name.startswith("__shfl") and index == len(function.parameters) - 1:
        return "16", ""
    if kind == "const char *":
        return '""', ""
    if function.name in ("memcpy", "memset") and kind != "int":
        return ("t % 9", "") if index == 2 else (f"p{index}", f"TARGET(long, {index})")
    if index == 0 and re.fullmatch("[jy]nf?", function.name):  # AMD's recurrence loses all digits at higher orders
        return "t % 2", ""
    if kind == "...":
        return "0", ""
    if re.fullmatch("r?normf?", function.name):
        return ("1", "") if index == 0 else ("p1", f"TARGET({kind[6:-2]}, 1)")
    if kind.endswith("*"):
        return f"p{index}", f"TARGET({kind.removeprefix('const ').rstrip(' *')}, {index})"
    return f"VALUE({kind}, {index})", ""


def kernel_text(function, name):
    """On one line, so that an error's line tells the function."""
    arguments = [argument(function, index) for index in range(len(function.parameters))]
    call = f"{function.name}({', '.join(text for text, _ in arguments)})"
    return " ".join(
        [
            f"CASE({name})",
            *(before for _, before in arguments),
            f"static_assert(IsSame<decltype({call}), {function.result}>::value);",
            f"{call};" if function.result.startswith("void") or function.name == "printf" else f"put(out[0], {call});",
            *(f"put(out[{index + 1}], *{text});" for index, (text, before) in enumerate(arguments) if before),
            "}",
        ]
    )


def program_of(functions, *options):
    kernels = "\n".join(kernel_text(function, f"k{index}") for index, function in enumerate(functions))
    return hipjit.Program(f'{HEAD}\n#line 1 "cases"\n{kernels}\n', options=["-w", *options])


def compiled_by(device, functions):
    """Those of the functions that a device's compiler accepts."""
    while True:
        try:
            program_of(functions, "-O0").compile(device.target)
        except hipjit.Error as error:
            refused = {
                int(line) - 1 for line in re.findall(r"^cases:(\d+):\d+: +(?:error|required)", str(error), re.MULTILINE)
            }
            assert refused, error
            functions = [function for index, function in enumerate(functions) if index not in refused]
        else:
            return functions


def results(program, device, index, function):
    reals = np.array(MODERATE_REALS if TAKE_MODERATE_REALS.match(function.name) else REALS)
    integers = np.array(SMALL_INTEGERS if TAKE_SMALL_INTEGERS.match(function.name) else INTEGERS, dtype=np.int64)
    arrays = reals, integers, np.zeros(4 * THREADS, np.int64), np.zeros(5 * THREADS * SLOT.itemsize, np.uint8)
    library = array_makers(device)
    buffers = [library.put(array) for array in arrays]
    program.kernel(f"k{index}", device=device)(1, THREADS, *buffers)
    return library.get(buffers[-1]).view(SLOT).reshape(THREADS, 5)


def first_difference(function, ours, theirs):
    kind = next((name for name in ("bfloat16", "half", "float") if name in str(function)), "double")
    units = (1 if kind in ("half", "bfloat16") else 16) if APPROXIMATE.match(function.name) else 0
    tolerance = units * EPSILONS[kind]
    absolute = tolerance * 16 if HAVE_ABSOLUTE_ERROR.match(function.name) else 0
    is_close = np.isclose(ours["reals"], theirs["reals"], rtol=tolerance, atol=absolute, equal_nan=True).all(axis=-1)
    if function.name.startswith("remquo"):  # C promises only the lowest three bits
        ours["bits"], theirs["bits"] = (
            np.where(np.isnan(r["reals"][:, :1, 0]), 0, r["bits"] % 8) for r in (ours, theirs)
        )
    wrong = np.argwhere(~is_close | (ours["bits"] != theirs["bits"]))
    if len(wrong) == 0:
        return None
    at = tuple(wrong[0])
    return f"{function}: {len(wrong)} differ; values {at[0] % 16} and {at[0] // 16} give {ours[at]}, not {theirs[at]}"


# These run where the tests for AMD's runtime do, since that is where ROCm 7 is.
@pytest.fixture(scope="module", params=["on_hip"])
def declared():
    compilers = sorted(glob.glob("/usr/lib/llvm-2?/bin/clang++") + glob.glob("/opt/rocm/llvm/bin/clang++"))
    if not compilers:
        pytest.skip("it needs ROCm 7's clang")
    return declared_functions(compilers[-1])


@pytest.fixture(scope="module")
def on_host(declared):
    return compiled_by(hipjit.Device("host-wave64"), declared)


def test_the_host_has_nine_tenths_of_each_area(declared, on_host):
    for area in {function.area for function in declared}:
        has, total = (sum(function.area == area for function in each) for each in (on_host, declared))
        print(area, has, total)
        assert has >= 0.9 * total, area


def test_the_manual_lists_what_the_host_lacks(declared, on_host):
    manual = (HERE / "../../../docs/host.md").read_text()
    listed = set(re.findall(r"`(\w+)`", manual.partition("## What is missing")[2]))
    assert {function.name for function in set(declared) - set(on_host)} <= listed


@pytest.mark.parametrize("area", ["math", "half", "bfloat16", "integer", "atomic", "warp"])
def test_the_host_gives_what_the_gpu_gives(on_host, area):
    try:
        gpu = hipjit.Device("hip")
    except hipjit.Error as error:
        pytest.skip(str(error))
    host = hipjit.Device("host-wave64" if gpu.target.startswith("gfx9") else "host")
    functions = [function for function in on_host if function.area == area]
    program = program_of(functions)
    differences = [
        first_difference(function, results(program, host, index, function), results(program, gpu, index, function))
        for index, function in enumerate(functions)
    ]
    assert not any(differences), "\n".join(filter(None, differences))
