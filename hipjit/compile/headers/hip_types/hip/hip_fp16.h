// hipjit's <hip/hip_fp16.h>. hipRTC has half precision built in. For NVRTC without CUDA's headers, each operation is
// done in a wider type and rounded once, which gives the same results.
#pragma once

#if defined(__HIPCC_RTC__)
// Built in.
#elif defined(__CUDACC_RTC__) && __has_include(<cuda_fp16.h>)
#include <cuda_fp16.h>
#else

// clang-format off
namespace __hipjit {

__device__ inline unsigned short half_bits(double value) {
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
  return bits;
}

__device__ inline float half_value(unsigned short bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const float size = exponent == 0 ? fraction * 5.9604644775390625e-8F
                                   : __int_as_float((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
  return bits >> 15 ? -size : size;
}

}  // namespace __hipjit

struct __half {
  unsigned short __bits;
  __half() = default;
  template <class _Tp, class = decltype(static_cast<double>(_Tp()))> __device__ __half(_Tp value) : __bits(__hipjit::half_bits(static_cast<double>(value))) {}
  __device__ operator float() const { return __hipjit::half_value(__bits); }
};
struct alignas(4) __half2 {
  __half x, y;
  __half2() = default;
  __device__ __half2(__half low, __half high) : x(low), y(high) {}
};
typedef __half half;
typedef __half2 half2;

__device__ inline __half __float2half(float x) { return x; }
__device__ inline __half __float2half_rn(float x) { return x; }
__device__ inline __half __int2half_rn(int x) { return x; }
__device__ inline float __half2float(__half x) { return x; }
__device__ inline int __half2int_rn(__half x) { return __float2int_rn(x); }
__device__ inline int __half2int_rz(__half x) { return __float2int_rz(x); }
__device__ inline unsigned short __half_as_ushort(__half x) { return x.__bits; }
__device__ inline short __half_as_short(__half x) { return static_cast<short>(x.__bits); }
__device__ inline __half __ushort_as_half(unsigned short bits) { __half x; x.__bits = bits; return x; }
__device__ inline __half __short_as_half(short bits) { return __ushort_as_half(static_cast<unsigned short>(bits)); }
__device__ inline __half2 make_half2(__half low, __half high) { return {low, high}; }
__device__ inline __half2 __halves2half2(__half low, __half high) { return {low, high}; }
__device__ inline __half2 __half2half2(__half x) { return {x, x}; }
__device__ inline __half2 __float2half2_rn(float x) { return {x, x}; }
__device__ inline __half2 __floats2half2_rn(float low, float high) { return {low, high}; }
__device__ inline __half2 __float22half2_rn(float2 x) { return {x.x, x.y}; }
__device__ inline float2 __half22float2(__half2 x) { return make_float2(x.x, x.y); }
__device__ inline __half __low2half(__half2 x) { return x.x; }
__device__ inline __half __high2half(__half2 x) { return x.y; }
__device__ inline float __low2float(__half2 x) { return x.x; }
__device__ inline float __high2float(__half2 x) { return x.y; }

#define __HIPJIT_ARITHMETIC(op, one, two) \
  __device__ inline __half operator op(__half a, __half b) { return float(a) op float(b); } \
  __device__ inline __half2 operator op(__half2 a, __half2 b) { return {a.x op b.x, a.y op b.y}; } \
  __device__ inline __half& operator op##=(__half& a, __half b) { return a = a op b; } \
  __device__ inline __half2& operator op##=(__half2& a, __half2 b) { return a = a op b; } \
  __device__ inline __half one(__half a, __half b) { return a op b; } \
  __device__ inline __half2 two(__half2 a, __half2 b) { return a op b; }
__HIPJIT_ARITHMETIC(+, __hadd, __hadd2) __HIPJIT_ARITHMETIC(-, __hsub, __hsub2)
__HIPJIT_ARITHMETIC(*, __hmul, __hmul2) __HIPJIT_ARITHMETIC(/, __hdiv, __h2div)
#undef __HIPJIT_ARITHMETIC

#define __HIPJIT_COMPARISON(op, name) __device__ inline bool name(__half a, __half b) { return float(a) op float(b); }
__HIPJIT_COMPARISON(==, __heq) __HIPJIT_COMPARISON(<, __hlt) __HIPJIT_COMPARISON(<=, __hle)
__HIPJIT_COMPARISON(>, __hgt) __HIPJIT_COMPARISON(>=, __hge)
#undef __HIPJIT_COMPARISON

#define __HIPJIT_FUNCTION(name) __device__ inline __half h##name(__half x) { return name##f(x); }
__HIPJIT_FUNCTION(sqrt) __HIPJIT_FUNCTION(rsqrt) __HIPJIT_FUNCTION(exp) __HIPJIT_FUNCTION(exp2) __HIPJIT_FUNCTION(log)
__HIPJIT_FUNCTION(log2) __HIPJIT_FUNCTION(sin) __HIPJIT_FUNCTION(cos) __HIPJIT_FUNCTION(floor) __HIPJIT_FUNCTION(ceil)
__HIPJIT_FUNCTION(trunc) __HIPJIT_FUNCTION(rint)
#undef __HIPJIT_FUNCTION

__device__ inline __half operator-(__half x) { return __ushort_as_half(x.__bits ^ 0x8000); }
__device__ inline __half __hneg(__half x) { return -x; }
__device__ inline __half __habs(__half x) { return __ushort_as_half(x.__bits & 0x7fff); }
__device__ inline bool __hne(__half a, __half b) { return __hlt(a, b) || __hgt(a, b); }
__device__ inline bool __hisnan(__half x) { return (x.__bits & 0x7fff) > 0x7c00; }
__device__ inline __half __hmax(__half a, __half b) { return fmaxf(a, b); }
__device__ inline __half __hmin(__half a, __half b) { return fminf(a, b); }
__device__ inline __half __hfma(__half a, __half b, __half c) { return double(float(a)) * float(b) + float(c); }
__device__ inline __half2 __hfma2(__half2 a, __half2 b, __half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
// clang-format on

#endif
