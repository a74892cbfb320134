// The math functions, from the system's libm.
#pragma once

// clang-format off
// As in HIP, a float argument gives a float, and any other a double.
#define __HIPJIT_UNARY_TO(F, D, name) \
  extern "C" F name##f(float) noexcept; \
  extern "C" D name(double) noexcept; \
  template <class = void> F name(float x) { return name##f(x); } \
  template <class T, class... None, class = decltype(T() % 2)> D name(T x, None...) { return name(double(x)); }
#define __HIPJIT_UNARY(name) __HIPJIT_UNARY_TO(float, double, name)
#define __HIPJIT_BINARY(name) \
  extern "C" float name##f(float, float) noexcept; \
  extern "C" double name(double, double) noexcept; \
  template <class = void> float name(float x, float y) { return name##f(x, y); } \
  template <class A, class B, class... None, class = decltype(double(A()) + double(B()))> double name(A x, B y, None...) { return name(double(x), double(y)); }
#define __HIPJIT_WITH(name, F, D) \
  extern "C" float name##f(float, F) noexcept; \
  extern "C" double name(double, D) noexcept; \
  template <class = void> float name(float x, F y) { return name##f(x, y); }
__HIPJIT_OPTIONAL
__HIPJIT_UNARY(acos) __HIPJIT_UNARY(acosh) __HIPJIT_UNARY(asin) __HIPJIT_UNARY(asinh) __HIPJIT_UNARY(atan)
__HIPJIT_UNARY(atanh) __HIPJIT_UNARY(cbrt) __HIPJIT_UNARY(ceil) __HIPJIT_UNARY(cos) __HIPJIT_UNARY(cosh)
__HIPJIT_UNARY(erf) __HIPJIT_UNARY(erfc) __HIPJIT_UNARY(exp) __HIPJIT_UNARY(exp2) __HIPJIT_UNARY(exp10)
__HIPJIT_UNARY(expm1) __HIPJIT_UNARY(fabs) __HIPJIT_UNARY(floor) __HIPJIT_UNARY(lgamma) __HIPJIT_UNARY(log)
__HIPJIT_UNARY(log10) __HIPJIT_UNARY(log1p) __HIPJIT_UNARY(log2) __HIPJIT_UNARY(logb) __HIPJIT_UNARY(nearbyint)
__HIPJIT_UNARY(rint) __HIPJIT_UNARY(round) __HIPJIT_UNARY(sin) __HIPJIT_UNARY(sinh) __HIPJIT_UNARY(sqrt)
__HIPJIT_UNARY(tan) __HIPJIT_UNARY(tanh) __HIPJIT_UNARY(tgamma) __HIPJIT_UNARY(trunc)
__HIPJIT_UNARY_TO(long, long, lrint) __HIPJIT_UNARY_TO(long, long, lround)
__HIPJIT_UNARY_TO(long long, long long, llrint) __HIPJIT_UNARY_TO(long long, long long, llround)
__HIPJIT_BINARY(atan2) __HIPJIT_BINARY(copysign) __HIPJIT_BINARY(fdim) __HIPJIT_BINARY(fmax) __HIPJIT_BINARY(fmin)
__HIPJIT_BINARY(fmod) __HIPJIT_BINARY(hypot) __HIPJIT_BINARY(nextafter) __HIPJIT_BINARY(pow) __HIPJIT_BINARY(remainder)
__HIPJIT_WITH(frexp, int*, int*) __HIPJIT_WITH(ldexp, int, int) __HIPJIT_WITH(scalbn, int, int) __HIPJIT_WITH(scalbln, long, long)
__HIPJIT_WITH(modf, float*, double*)
#undef __HIPJIT_WITH
#undef __HIPJIT_BINARY
#undef __HIPJIT_UNARY
#undef __HIPJIT_UNARY_TO

// The C library's give the smallest int for a NaN.
extern "C" inline int ilogb(double x) noexcept { return x == 0 ? -__INT_MAX__ - 1 : __builtin_isfinite(x) ? int(logb(x)) : __INT_MAX__; }
extern "C" inline int ilogbf(float x) noexcept { return ilogb(double(x)); }
template <class = void> int ilogb(float x) { return ilogbf(x); }

extern "C" float fmaf(float, float, float) noexcept;
extern "C" double fma(double, double, double) noexcept;
extern "C" float remquof(float, float, int*) noexcept;
extern "C" double remquo(double, double, int*) noexcept;
extern "C" void sincosf(float, float*, float*) noexcept;
extern "C" void sincos(double, double*, double*) noexcept;
extern "C" float nanf(const char*) noexcept;
extern "C" double nan(const char*) noexcept;
extern "C" int abs(int) noexcept;
extern "C" long labs(long) noexcept;
extern "C" long long llabs(long long) noexcept;
template <class = void> float fma(float a, float b, float c) { return fmaf(a, b, c); }
template <class = void> float remquo(float a, float b, int* quotient) { return remquof(a, b, quotient); }
template <class = void> float pow(float x, int n) { return float(pow(double(x), double(n))); }
template <class = void> long abs(long x) { return labs(x); }
template <class = void> long long abs(long long x) { return llabs(x); }
template <class = void> float abs(float x) { return fabsf(x); }
template <class = void> double abs(double x) { return fabs(x); }

#define __HIPJIT_CLASS(name, builtin) \
  template <class = void> bool name(float x) { return __builtin_##builtin(x); } \
  template <class = void> bool name(double x) { return __builtin_##builtin(x); }
#define __HIPJIT_CLASSES(name, other) __HIPJIT_CLASS(name, name) __HIPJIT_CLASS(other, name) __HIPJIT_CLASS(other##f, name)
__HIPJIT_CLASSES(isnan, __isnan) __HIPJIT_CLASSES(isinf, __isinf) __HIPJIT_CLASSES(isfinite, __finite) __HIPJIT_CLASSES(signbit, __signbit)
__HIPJIT_CLASS(isnormal, isnormal)
#undef __HIPJIT_CLASSES
#undef __HIPJIT_CLASS
#define __HIPJIT_ORDER(name) template <class... None> bool name(double a, double b, None...) { return __builtin_##name(a, b); }
__HIPJIT_ORDER(isgreater) __HIPJIT_ORDER(isgreaterequal) __HIPJIT_ORDER(isless) __HIPJIT_ORDER(islessequal)
__HIPJIT_ORDER(islessgreater) __HIPJIT_ORDER(isunordered)
#undef __HIPJIT_ORDER

#define __HIPJIT_FAST(name) extern "C" inline float __##name(float x) noexcept { return name(x); }
__HIPJIT_FAST(expf) __HIPJIT_FAST(exp10f) __HIPJIT_FAST(logf) __HIPJIT_FAST(log2f) __HIPJIT_FAST(log10f)
__HIPJIT_FAST(sinf) __HIPJIT_FAST(cosf) __HIPJIT_FAST(tanf)
#undef __HIPJIT_FAST
extern "C" inline float __powf(float x, float y) noexcept { return powf(x, y); }
extern "C" inline void __sincosf(float x, float* sine, float* cosine) noexcept { sincosf(x, sine, cosine); }
inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return x < 0 ? 0 : x > 1 ? 1 : x; }
inline float __frcp_rn(float x) { return 1 / x; }
inline double __drcp_rn(double x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline double __dsqrt_rn(double x) { return sqrt(x); }
inline float __frsqrt_rn(float x) { return float(1 / sqrt(double(x))); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

// The volatile keeps the compiler from fusing them.
#define __HIPJIT_ROUNDED(name, op) \
  inline float __f##name##_rn(float a, float b) { volatile float result = a op b; return result; } \
  inline double __d##name##_rn(double a, double b) { volatile double result = a op b; return result; }
__HIPJIT_ROUNDED(add, +) __HIPJIT_ROUNDED(sub, -) __HIPJIT_ROUNDED(mul, *) __HIPJIT_ROUNDED(div, /)
#undef __HIPJIT_ROUNDED

// As in HIP, two arguments of different types are compared as doubles, and give one.
#define __HIPJIT_EXTREME(name, op) \
  inline int name(int a, int b) { return a op b ? a : b; } \
  inline float name(float a, float b) { return f##name##f(a, b); } \
  inline double name(double a, double b) { return f##name(a, b); } \
  template <class T, class... None> T name(T a, T b, None...) { return a op b ? a : b; } \
  template <class A, class B, class... None, class = char[__is_class(A) || __is_class(B) || __is_enum(A) || __is_enum(B) ? -1 : 1]> \
  double name(A a, B b, None...) { return f##name(double(a), double(b)); }
__HIPJIT_EXTREME(min, <) __HIPJIT_EXTREME(max, >)
#undef __HIPJIT_EXTREME
__HIPJIT_END_OPTIONAL
    // clang-format on
