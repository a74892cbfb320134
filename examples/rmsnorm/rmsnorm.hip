// RMSNorm over the last dimension, with a block for each row.
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

template <int kBlock>
__device__ float block_sum(float value) {
  __shared__ float of_warp[kBlock / 32];
  for (int offset = warpSize / 2; offset > 0; offset /= 2) value += __shfl_xor(value, offset);
  if (threadIdx.x % warpSize == 0) of_warp[threadIdx.x / warpSize] = value;
  __syncthreads();
  float sum = 0;
  for (int warp = 0; warp < kBlock / warpSize; ++warp) sum += of_warp[warp];
  return sum;
}

// y = x * scale * w, where a row's scale is 1 / sqrt(mean(x * x) + eps).
template <class T, int kBlock>
__global__ void __launch_bounds__(kBlock) forward(const T* x, const T* w, T* y, float* scales, int n, float eps) {
  const long long row = static_cast<long long>(blockIdx.x) * n;
  float squares = 0;
  for (int i = threadIdx.x; i < n; i += kBlock) squares += float(x[row + i]) * float(x[row + i]);
  const float scale = rsqrtf(block_sum<kBlock>(squares) / n + eps);
  if (threadIdx.x == 0) scales[blockIdx.x] = scale;
  for (int i = threadIdx.x; i < n; i += kBlock) y[row + i] = T(float(x[row + i]) * scale * float(w[i]));
}

// Writes dx, and adds each row's share to dw.
template <class T, int kBlock>
__global__ void __launch_bounds__(kBlock)
    backward(const T* dy, const T* x, const T* w, const float* scales, T* dx, float* dw, int n) {
  const long long row = static_cast<long long>(blockIdx.x) * n;
  const float scale = scales[blockIdx.x];
  float products = 0;
  for (int i = threadIdx.x; i < n; i += kBlock) products += float(dy[row + i]) * float(w[i]) * float(x[row + i]);
  const float correction = block_sum<kBlock>(products) * scale * scale / n;
  for (int i = threadIdx.x; i < n; i += kBlock) {
    dx[row + i] = T((float(dy[row + i]) * float(w[i]) - float(x[row + i]) * correction) * scale);
    atomicAdd(&dw[i], float(dy[row + i]) * float(x[row + i]) * scale);
  }
}
