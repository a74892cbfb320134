// <hip/hip_bf16.h> for the host. It leaves out what AMD's gets plainly wrong: __hgt2, __hisnan2, and the order of
// pairs.
#pragma once
#pragma GCC system_header

#include "../../narrow_float.h"

// clang-format off
struct __hip_bfloat16_raw { unsigned short x; };
struct __hip_bfloat16 {
  unsigned short __bits;
  __hip_bfloat16() = default;
  constexpr __hip_bfloat16(__hip_bfloat16_raw raw) : __bits(raw.x) {}
  template <class _Tp, class = decltype(static_cast<double>(_Tp()))> __hip_bfloat16(_Tp value) : __bits(__hipjit::narrow_bits<7>(static_cast<double>(value))) {}
  operator __hip_bfloat16_raw() const { return {__bits}; }
  operator float() const { return __hipjit::bit_cast<float>(unsigned(__bits) << 16); }
};
struct alignas(4) __hip_bfloat162 {
  __hip_bfloat16 x, y;
  __hip_bfloat162() = default;
  constexpr __hip_bfloat162(__hip_bfloat16 low, __hip_bfloat16 high) : x(low), y(high) {}
  operator float2() const { return {float(x), float(y)}; }
};

#define HIPRT_ZERO_BF16 __ushort_as_bfloat16(0)
#define HIPRT_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define HIPRT_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define HIPRT_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define HIPRT_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define HIPRT_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define HIPRT_NAN_BF16 __ushort_as_bfloat16(0x7fff)

#define __HIPJIT_T __hip_bfloat16
#define __HIPJIT_T2 __hip_bfloat162
#define __HIPJIT_SPELL(before, after) before##bfloat16##after
#include "../../narrow_functions.h"

#define __HIPJIT_UNORDERED(name, both) \
  inline bool __hb##name##u2(__hip_bfloat162 a, __hip_bfloat162 b) { return __h##name##u(a.x, b.x) both __h##name##u(a.y, b.y); }
__HIPJIT_OPTIONAL
inline __hip_bfloat16 __double2bfloat16(double x) { return x; }
inline __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 x) { return {x, x}; }
inline int __hisinf(__hip_bfloat16 x) { return (x.__bits & 0x7fff) == 0x7f80; }
inline __hip_bfloat162 __hmax2(__hip_bfloat162 a, __hip_bfloat162 b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }
inline __hip_bfloat162 __hmin2(__hip_bfloat162 a, __hip_bfloat162 b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }
__HIPJIT_UNORDERED(eq, &&) __HIPJIT_UNORDERED(ne, ||) __HIPJIT_UNORDERED(lt, &&)
__HIPJIT_UNORDERED(le, &&) __HIPJIT_UNORDERED(gt, &&) __HIPJIT_UNORDERED(ge, &&)
__HIPJIT_END_OPTIONAL
#undef __HIPJIT_UNORDERED
// clang-format on

#include <hip/hip_bfloat16.h>
