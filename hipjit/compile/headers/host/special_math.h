// HIP's math functions that libm lacks. Each is computed in double.
#pragma once

// clang-format off
// A later libm declares some of these itself, so they are defined as it would declare them.
#define __HIPJIT_DERIVED(name, result) \
  extern "C" inline double name(double x) noexcept { return result; } \
  extern "C" inline float name##f(float x) noexcept { return float(name(double(x))); }
#define __HIPJIT_BESSEL(name, parameters) \
  extern "C" double name(parameters double) noexcept; \
  extern "C" float name##f(parameters float) noexcept;
#define __HIPJIT_ORDER int,
__HIPJIT_OPTIONAL
__HIPJIT_BESSEL(j0, ) __HIPJIT_BESSEL(j1, ) __HIPJIT_BESSEL(y0, ) __HIPJIT_BESSEL(y1, )
__HIPJIT_BESSEL(jn, __HIPJIT_ORDER) __HIPJIT_BESSEL(yn, __HIPJIT_ORDER)

// Reduced exactly first, so that whole and half turns are exact.
inline double __hipjit_sin_pi(double x) {
  const double turn = remainder(x, 2.0);
  return sin(3.14159265358979323846 * (fabs(turn) > 0.5 ? copysign(1.0, turn) - turn : turn));
}

// exp(x * x) * erfc(x). Far out, erfc() underflows, and the continued fraction is exact after a few terms.
inline double __hipjit_erfcx(double x) {
  if (x < -27) return __builtin_inf();
  const double square = x * x;
  if (!(x > 20)) return exp(square) * (1 + fma(x, x, -square)) * erfc(x);
  double tail = x;
  for (int term = 12; term > 0; --term) tail = x + term / 2.0 / tail;
  return 0.56418958354775628695 / tail;
}

// For y up to 1: Newton's method on log(erfc(x)), which is concave, from above.
inline double __hipjit_erfcinv_of_small(double y) {
  if (!(y > 0)) return y == 0 ? __builtin_inf() : __builtin_nan("");
  double x = sqrt(-log(y));
  for (int step = 0; step < 12; ++step) {
    const double scaled = __hipjit_erfcx(x);
    x += (log(scaled) - x * x - log(y)) * scaled * 0.88622692545275801365;
  }
  return x;
}
inline double __hipjit_erfinv(double y) {
  if (!(fabs(y) < 0.5)) return copysign(__hipjit_erfcinv_of_small(1 - fabs(y)), y);
  double x = y * 0.88622692545275801365;
  for (int step = 0; step < 6; ++step) x -= (erf(x) - y) * exp(x * x) * 0.88622692545275801365;
  return x;
}
inline double __hipjit_erfcinv(double y) { return y < 0.5 ? __hipjit_erfcinv_of_small(y) : __hipjit_erfinv(1 - y); }

// The modified Bessel function of order 0 or 1, by its series, all of whose terms have one sign.
inline double __hipjit_bessel_i(int order, double x) {
  if (!(fabs(x) < 720)) return order == 0 ? fabs(x) * __builtin_inf() : x * __builtin_inf();
  double term = order == 0 ? 1 : x / 2, sum = term;
  for (int k = 1; fabs(term) > fabs(sum) * 1e-18; ++k) sum += term *= x / (2 * k) * (x / (2 * (k + order)));
  return sum;
}

__HIPJIT_DERIVED(rsqrt, 1 / sqrt(x)) __HIPJIT_DERIVED(rcbrt, 1 / cbrt(x))
__HIPJIT_DERIVED(sinpi, __hipjit_sin_pi(x)) __HIPJIT_DERIVED(cospi, __hipjit_sin_pi(0.5 - fabs(remainder(x, 2.0))))
__HIPJIT_DERIVED(erfcx, __hipjit_erfcx(x)) __HIPJIT_DERIVED(erfinv, __hipjit_erfinv(x)) __HIPJIT_DERIVED(erfcinv, __hipjit_erfcinv(x))
__HIPJIT_DERIVED(normcdf, erfc(-x * 0.70710678118654752440) / 2) __HIPJIT_DERIVED(normcdfinv, -1.41421356237309504880 * __hipjit_erfcinv(2 * x))
__HIPJIT_DERIVED(cyl_bessel_i0, __hipjit_bessel_i(0, x)) __HIPJIT_DERIVED(cyl_bessel_i1, __hipjit_bessel_i(1, x))

#define __HIPJIT_BOTH(T, f) \
  inline void sincospi##f(T x, T* sine, T* cosine) { *sine = sinpi##f(x); *cosine = cospi##f(x); } \
  inline T powi##f(T x, int n) { return T(pow(double(x), double(n))); } \
  inline T rhypot##f(T a, T b) { return T(1 / hypot(double(a), double(b))); } \
  inline T norm3d##f(T a, T b, T c) { return T(hypot(hypot(double(a), double(b)), double(c))); } \
  inline T norm4d##f(T a, T b, T c, T d) { return T(hypot(hypot(double(a), double(b)), hypot(double(c), double(d)))); } \
  inline T rnorm3d##f(T a, T b, T c) { return T(1 / hypot(hypot(double(a), double(b)), double(c))); } \
  inline T rnorm4d##f(T a, T b, T c, T d) { return T(1 / hypot(hypot(double(a), double(b)), hypot(double(c), double(d)))); } \
  inline T norm##f(int count, const T* values) { T sum = 0; while (count-- > 0) sum += *values * *values, ++values; return sqrt##f(sum); } \
  inline T rnorm##f(int count, const T* values) { return 1 / norm##f(count, values); }
__HIPJIT_BOTH(float, f) __HIPJIT_BOTH(double, )
__HIPJIT_END_OPTIONAL
#undef __HIPJIT_BOTH
#undef __HIPJIT_ORDER
#undef __HIPJIT_BESSEL
#undef __HIPJIT_DERIVED
    // clang-format on
