// <hip/hip_fp16.h> for the host. It gives AMD's answers, also where those are not what a function's name says.
#pragma once
#pragma GCC system_header

#include "../../narrow_float.h"

// clang-format off
struct __half_raw { unsigned short x; };
struct __half {
  unsigned short __bits;
  __half() = default;
  constexpr __half(__half_raw raw) : __bits(raw.x) {}
  template <class _Tp, class = decltype(static_cast<double>(_Tp()))> __half(_Tp value) : __bits(__hipjit::narrow_bits<10>(static_cast<double>(value))) {}
  operator __half_raw() const { return {__bits}; }
  operator float() const {
    const unsigned exponent = __bits >> 10 & 31, fraction = __bits & 1023;
    const float size = exponent == 0 ? fraction * 5.9604644775390625e-8F
                                     : __hipjit::bit_cast<float>((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
    return __bits >> 15 ? -size : size;
  }
};
struct alignas(4) __half2 {
  __half x, y;
  __half2() = default;
  constexpr __half2(__half low, __half high) : x(low), y(high) {}
};
typedef __half half;
typedef __half2 half2;

#define HIPRT_ZERO_FP16 __ushort_as_half(0)
#define HIPRT_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define HIPRT_MIN_DENORM_FP16 __ushort_as_half(1)
#define HIPRT_ONE_FP16 __ushort_as_half(0x3c00)
#define HIPRT_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define HIPRT_INF_FP16 __ushort_as_half(0x7c00)
#define HIPRT_NAN_FP16 __ushort_as_half(0x7fff)

#define __HIPJIT_T __half
#define __HIPJIT_T2 __half2
#define __HIPJIT_SPELL(before, after) before##half##after
#include "../../narrow_functions.h"

// AMD's are true for a NaN.
template <class _Tp, class = char[__is_same(_Tp, __half) ? 1 : -1]> bool operator<=(_Tp a, _Tp b) { return !(float(a) > float(b)); }
template <class _Tp, class = char[__is_same(_Tp, __half) ? 1 : -1]> bool operator>=(_Tp a, _Tp b) { return !(float(a) < float(b)); }

// AMD's conversions from a half drop the fraction, and those from an integer round to the nearest, whatever their names.
#define __HIPJIT_MODE(name, T, Wide, mode) \
  inline T __half2##name##_##mode(__half x) { return static_cast<T>(__hipjit_saturate<Wide>(float(x))); } \
  template <class = void> __half __##name##2half_##mode(T x) { return float(x); }
#define __HIPJIT_INTEGER(name, T, Wide) __HIPJIT_MODE(name, T, Wide, rn) __HIPJIT_MODE(name, T, Wide, rz) __HIPJIT_MODE(name, T, Wide, rd) __HIPJIT_MODE(name, T, Wide, ru)
#define __HIPJIT_PAIR(name, one) inline __half2 name(__half2 a, __half2 b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define __HIPJIT_SATURATED(name) \
  inline __half name##_sat(__half a, __half b) { return __saturatef(name(a, b)); } \
  __HIPJIT_PAIR(name##2_sat, name##_sat)
// AMD's tests of both halves ignore the u in their names.
#define __HIPJIT_UNORDERED(name) \
  __HIPJIT_PAIR(__h##name##u2, __h##name##u) \
  inline bool __hb##name##u2(__half2 a, __half2 b) { return __hb##name##2(a, b); }
#define __HIPJIT_LOAD(name) inline __half name(const __half* p) { return *p; } inline __half2 name(const __half2* p) { return *p; }

__HIPJIT_OPTIONAL
inline __half2 make_half2(__half low, __half high) { return {low, high}; }
inline __half2 __half2half2(__half x) { return {x, x}; }
inline __half2 __float2half2_rn(float x) { return {x, x}; }
inline __half2 __floats2half2_rn(float low, float high) { return {low, high}; }
inline __half __float2half_rn(float x) { return x; }
// The nearest half, or its neighbour if that lies on the wrong side.
inline __half __hipjit_round_half(float x, bool is_away_from_zero) {
  __half nearest = x;
  if (is_away_from_zero ? fabsf(nearest) < fabsf(x) : fabsf(nearest) > fabsf(x)) nearest.__bits += is_away_from_zero ? 1 : -1;
  return nearest;
}
inline __half __float2half_rz(float x) { return __hipjit_round_half(x, false); }
inline __half __float2half_rd(float x) { return __hipjit_round_half(x, x < 0); }
inline __half __float2half_ru(float x) { return __hipjit_round_half(x, x > 0); }
__HIPJIT_INTEGER(short, short, short) __HIPJIT_INTEGER(ushort, unsigned short, unsigned short) __HIPJIT_INTEGER(int, int, int)
__HIPJIT_INTEGER(uint, unsigned, unsigned) __HIPJIT_INTEGER(ll, long long, int) __HIPJIT_INTEGER(ull, unsigned long long, unsigned)

__HIPJIT_SATURATED(__hadd) __HIPJIT_SATURATED(__hsub) __HIPJIT_SATURATED(__hmul)
inline __half __hfma_sat(__half a, __half b, __half c) { return __saturatef(__hfma(a, b, c)); }
inline __half2 __hfma2_sat(__half2 a, __half2 b, __half2 c) { return {__hfma_sat(a.x, b.x, c.x), __hfma_sat(a.y, b.y, c.y)}; }
inline __half __hmax_nan(__half a, __half b) { return __hisnan(a) ? a : __hisnan(b) ? b : __hmax(a, b); }
inline __half __hmin_nan(__half a, __half b) { return __hisnan(a) ? a : __hisnan(b) ? b : __hmin(a, b); }
inline bool __hisinf(__half x) { return (x.__bits & 0x7fff) == 0x7c00; }
inline __half2 __hisnan2(__half2 a) { return {__hisnan(a.x), __hisnan(a.y)}; }
inline __half2 __hisinf2(__half2 a) { return {-int(__hisinf(a.x)), -int(__hisinf(a.y))}; }
__HIPJIT_PAIR(__hgt2, __hgt)
__HIPJIT_UNORDERED(eq) __HIPJIT_UNORDERED(ne) __HIPJIT_UNORDERED(lt) __HIPJIT_UNORDERED(le) __HIPJIT_UNORDERED(gt) __HIPJIT_UNORDERED(ge)
__HIPJIT_LOAD(__ldca) __HIPJIT_LOAD(__ldcg) __HIPJIT_LOAD(__ldcs)
__HIPJIT_END_OPTIONAL

#undef __HIPJIT_LOAD
#undef __HIPJIT_UNORDERED
#undef __HIPJIT_SATURATED
#undef __HIPJIT_PAIR
#undef __HIPJIT_INTEGER
#undef __HIPJIT_MODE
    // clang-format on
