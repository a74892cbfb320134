#include <count.h>

template <class T>
__global__ void fill(T* out) {
  __shared__ T staged[kCount];
  staged[threadIdx.x] = VALUE + out[0];
  __syncthreads();
  out[threadIdx.x] = staged[kCount - 1 - threadIdx.x];
}
