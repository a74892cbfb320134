"""JAX, on its GPU if it has one, and otherwise on the host."""

import os

import numpy as np
import pytest

import hipjit

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")
jnp = jax.numpy
SOURCE = """
#include <hip/hip_bf16.h>
template <class T> __global__ void scale(float a, const T* x, T* y) { y[threadIdx.x] = T(a * float(x[threadIdx.x])); }
__global__ void add(const float* x, float* y, int* count) { y[threadIdx.x] += x[threadIdx.x]; *count = blockDim.x; }
"""


@pytest.fixture(scope="module")
def kernel(shared_jit):
    program = hipjit.Program(SOURCE, jit=shared_jit)
    return lambda name: program.kernel(name, jax.devices()[0])


@pytest.fixture
def scale(kernel):
    def function(x, a=2.0):
        scale = kernel(hipjit.instance("scale", x.dtype))
        return hipjit.jax.call(scale, 1, x.size, a, x, hipjit.jax.out(x.shape, x.dtype))

    return function


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
def test_a_call_returns_a_new_array_also_under_jit(scale, dtype):
    x = jnp.arange(4, dtype=dtype)
    assert scale(x).tolist() == [0, 2, 4, 6]
    assert scale(x, 3).tolist() == [0, 3, 6, 9]
    assert jax.jit(lambda x: scale(scale(x + 1)) + 1)(x).tolist() == [5, 9, 13, 17]


def test_inout_leaves_the_old_array_as_it_was(kernel):
    add, x, y = kernel("add"), jnp.arange(4.0), jnp.ones(4)

    def function(x, y):
        return hipjit.jax.call(add, 1, 4, x, hipjit.jax.inout(y), hipjit.jax.out((), jnp.int32))

    for run in function, jax.jit(function):
        total, count = run(x, y)
        assert (total.tolist(), int(count), y.tolist()) == ([1, 2, 3, 4], 4, [1] * 4)


def test_vmap_runs_it_for_each_and_grad_needs_a_rule(scale):
    assert jax.vmap(scale)(jnp.arange(4.0).reshape(2, 2)).tolist() == [[0, 2], [4, 6]]
    with pytest.raises(TypeError, match="custom_vjp"):
        jax.grad(lambda x: scale(x).sum())(jnp.ones(2))
    twice = jax.custom_vjp(lambda x: scale(x))
    twice.defvjp(lambda x: (scale(x), None), lambda _, gradient: (scale(gradient),))
    assert jax.jit(jax.grad(lambda x: twice(x).sum()))(jnp.ones(2)).tolist() == [2, 2]


def test_jaxs_arrays_are_only_ever_read(kernel):
    scale, x = kernel("scale<float>"), jnp.ones(4)
    with pytest.raises(hipjit.ArgumentError, match=r"hipjit\.jax\.call"):
        scale(1, 4, 2.0, x, jnp.zeros(4))
    with pytest.raises(hipjit.ArgumentError, match=r"hipjit\.jax\.call"):
        jax.jit(lambda x: scale(1, 4, 2.0, x, None))(x)
    with pytest.raises(hipjit.ArgumentError, match="inout"):
        hipjit.jax.call(scale, 1, 4, 2.0, x, x)
    if jax.default_backend() == "cpu":
        y = np.zeros(4, np.float32)
        scale(1, 4, 2.0, x, y)
        assert y.tolist() == [2] * 4


def test_wrong_arguments_are_refused_before_xla_runs(kernel):
    scale, x, y = kernel("scale<float>"), jnp.ones(4), hipjit.jax.out(4, jnp.float32)
    for arguments, message in [
        ((2.0, x.astype(jnp.int32), y), "int32, not of float32"),
        ((x[0], x, y), "give it a constant"),
        ((2.0, x), "takes 3 arguments"),
    ]:
        with pytest.raises(hipjit.ArgumentError, match=message):
            hipjit.jax.call(scale, 1, 4, *arguments)
    with pytest.raises(TypeError, match="no effect"):
        hipjit.jax.call(scale, 1, 4, 2.0, x, None)
