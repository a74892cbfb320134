#!/usr/bin/env bash
# The wheel works before and after each large package, and they before and after it.
# Usage: import_order_test.sh WHEEL PYTHON FOLDER, where that Python has conda-forge's builds of them. It leaves the
# environments from-conda and from-pypi in the folder, for the tests of PyTorch and JAX.
# shellcheck source=tests/outside/common.sh
source "$(dirname "$0")/common.sh"
wheel=$1 python=$2 conda=$3/from-conda pypi=$3/from-pypi

cat >use.py <<'END'
import sys


def hipjit():
    import hipjit
    import numpy

    x = numpy.ones(4, numpy.float32)
    hipjit.Program("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }").kernel("twice", "host")(1, 4, x)
    try:
        hipjit.Program("").compile("no target")  # a C++ exception passes through the module
    except hipjit.Error:
        return x.sum()


def torch():
    import torch

    try:
        torch.ones(2) + torch.ones(3)
    except RuntimeError:
        return torch.full((4,), 2).sum()


def jax():
    import jax

    return jax.jit(lambda x: x.sum())(jax.numpy.full(4, 2))


def pyarrow():
    import pyarrow

    return sum(pyarrow.array([2] * 4).cast("int8").to_pylist())


def scipy():
    import scipy.fft

    return scipy.fft.fft([2] * 4)[0].real


for name in sys.argv[1:]:
    assert globals()[name]() == 8, name
END

# Usage: PYTHON PACKAGE...
check_orders() {
  local package
  for package in "${@:2}"; do
    "$1" use.py hipjit "$package" hipjit
    "$1" use.py "$package" hipjit "$package"
  done
}
export JAX_PLATFORMS=cpu

"$python" -m venv --system-site-packages "$conda"
"$conda/bin/pip" install --quiet "$wheel" pytest
check_orders "$conda/bin/python" torch jax pyarrow scipy

# PyPI's only PyTorch for Linux is the one for CUDA, which takes gigabytes.
"$python" -m venv "$pypi"
"$pypi/bin/pip" install --quiet --no-compile "$wheel" jax pyarrow scipy pytest
check_orders "$pypi/bin/python" jax pyarrow scipy
