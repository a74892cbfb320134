// Conversions between integers and floats, with each direction of rounding.
#pragma once

// clang-format off
__HIPJIT_OPTIONAL
// A GPU's conversions saturate, and take NaN to 0.
template <class T> T __hipjit_saturate(double x) {
  const T high = T(-1) < T(0) ? T(~0ULL >> (65 - 8 * sizeof(T))) : T(-1), low = T(-1) < T(0) ? T(-high - 1) : T(0);
  return x != x ? T(0) : x >= double(high) ? high : x <= double(low) ? low : T(x);
}

// The nearest, or its neighbour if that lies on the wrong side. `Wide` holds both it and the value exactly.
template <class T, class Wide> T __hipjit_round(Wide value, int direction) {
  const T nearest = T(value);
  if (direction == 0) direction = value < 0 ? 1 : -1;
  const bool is_wrong = direction > 0 ? Wide(nearest) < value : Wide(nearest) > value;
  return is_wrong ? nextafter(nearest, T(direction * __builtin_inff())) : nearest;
}

#define __HIPJIT_TO(name, T, mode, rounding) \
  inline T __float2##name##_##mode(float x) { return __hipjit_saturate<T>(rounding(x)); } \
  inline T __double2##name##_##mode(double x) { return __hipjit_saturate<T>(rounding(x)); }
#define __HIPJIT_FROM(name, T, Wide, to) \
  inline to __##name##2##to##_rn(T x) { return to(x); } \
  inline to __##name##2##to##_rz(T x) { return __hipjit_round<to, Wide>(x, 0); } \
  inline to __##name##2##to##_rd(T x) { return __hipjit_round<to, Wide>(x, -1); } \
  inline to __##name##2##to##_ru(T x) { return __hipjit_round<to, Wide>(x, 1); }
#define __HIPJIT_INTEGER(name, T) \
  __HIPJIT_TO(name, T, rn, rint) __HIPJIT_TO(name, T, rz, trunc) __HIPJIT_TO(name, T, rd, floor) __HIPJIT_TO(name, T, ru, ceil) \
  __HIPJIT_FROM(name, T, __int128, float) __HIPJIT_FROM(name, T, __int128, double)
__HIPJIT_INTEGER(int, int) __HIPJIT_INTEGER(uint, unsigned) __HIPJIT_INTEGER(ll, long long) __HIPJIT_INTEGER(ull, unsigned long long)
__HIPJIT_FROM(double, double, double, float)
#undef __HIPJIT_INTEGER
#undef __HIPJIT_FROM
#undef __HIPJIT_TO
__HIPJIT_END_OPTIONAL
    // clang-format on
