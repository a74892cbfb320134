"""Kernels that the tests of tuning share."""

SOURCE = """
// Ways 0 to 2 are wrong, and have less to do.
template <class T, int kWay> __global__ void twice(T* x, int n) {
  for (int i = threadIdx.x; i < (kWay == 0 ? 0 : kWay == 1 ? n - 1 : n); i += blockDim.x) x[i] *= kWay == 2 ? 3 : 2;
}
__global__ void add(float* x, const float* y) { x[threadIdx.x] += y[threadIdx.x]; }
__global__ void copy(const float* x, float* y) { y[threadIdx.x] = x[threadIdx.x]; }
"""


def one_block(_choice, *_):
    return 1, 4
