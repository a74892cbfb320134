// The functions that <hip/hip_fp16.h> and <hip/hip_bf16.h> both have. Each includes this, with __HIPJIT_T and
// __HIPJIT_T2 defined as its type and its pair, and __HIPJIT_SPELL(before, after) as the name that has the type's
// between the two. Each operation is done in a wider type and rounded once, which gives the same result as one in 16
// bits.

// clang-format off
#define __HIPJIT_EACH(result, name, one) inline result name(__HIPJIT_T2 a, __HIPJIT_T2 b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define __HIPJIT_ARITHMETIC(op, one, two) \
  inline __HIPJIT_T operator op(__HIPJIT_T a, __HIPJIT_T b) { return float(a) op float(b); } \
  inline __HIPJIT_T2 operator op(__HIPJIT_T2 a, __HIPJIT_T2 b) { return {a.x op b.x, a.y op b.y}; } \
  inline __HIPJIT_T& operator op##=(__HIPJIT_T& a, __HIPJIT_T b) { return a = a op b; } \
  inline __HIPJIT_T2& operator op##=(__HIPJIT_T2& a, __HIPJIT_T2 b) { return a = a op b; } \
  inline __HIPJIT_T one(__HIPJIT_T a, __HIPJIT_T b) { return a op b; } \
  inline __HIPJIT_T one##_rn(__HIPJIT_T a, __HIPJIT_T b) { return a op b; } \
  __HIPJIT_EACH(__HIPJIT_T2, two, one) __HIPJIT_EACH(__HIPJIT_T2, two##_rn, one)
#define __HIPJIT_STEP(op, by) \
  inline __HIPJIT_T& operator op(__HIPJIT_T& a) { return a += by; } \
  inline __HIPJIT_T operator op(__HIPJIT_T& a, int) { const __HIPJIT_T old = a; a += by; return old; }
#define __HIPJIT_COMPARISON(name, ordered, unordered) \
  inline bool __h##name(__HIPJIT_T x, __HIPJIT_T y) { const float a = x, b = y; return ordered; } \
  inline bool __h##name##u(__HIPJIT_T x, __HIPJIT_T y) { const float a = x, b = y; return unordered; } \
  inline bool __hb##name##2(__HIPJIT_T2 a, __HIPJIT_T2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
#define __HIPJIT_FUNCTION(name, result) \
  inline __HIPJIT_T h##name(__HIPJIT_T value) { const float x = value; return result; } \
  inline __HIPJIT_T2 h2##name(__HIPJIT_T2 a) { return {h##name(a.x), h##name(a.y)}; }
#define __HIPJIT_LIBM(name) __HIPJIT_FUNCTION(name, name##f(x))

__HIPJIT_OPTIONAL
inline unsigned short __HIPJIT_SPELL(__, _as_ushort)(__HIPJIT_T x) { return x.__bits; }
inline short __HIPJIT_SPELL(__, _as_short)(__HIPJIT_T x) { return short(x.__bits); }
inline __HIPJIT_T __HIPJIT_SPELL(__ushort_as_, )(unsigned short bits) { __HIPJIT_T x; x.__bits = bits; return x; }
inline __HIPJIT_T __HIPJIT_SPELL(__short_as_, )(short bits) { return __HIPJIT_SPELL(__ushort_as_, )((unsigned short)bits); }
inline __HIPJIT_T __HIPJIT_SPELL(__float2, )(float x) { return x; }
inline __HIPJIT_T __HIPJIT_SPELL(__int2, _rn)(int x) { return float(x); }
inline float __HIPJIT_SPELL(__, 2float)(__HIPJIT_T x) { return x; }
inline __HIPJIT_T2 __HIPJIT_SPELL(__float22, 2_rn)(float2 a) { return {a.x, a.y}; }
inline float2 __HIPJIT_SPELL(__, 22float2)(__HIPJIT_T2 a) { return {float(a.x), float(a.y)}; }
inline __HIPJIT_T2 __HIPJIT_SPELL(__halves2, 2)(__HIPJIT_T low, __HIPJIT_T high) { return {low, high}; }
inline __HIPJIT_T __HIPJIT_SPELL(__low2, )(__HIPJIT_T2 a) { return a.x; }
inline __HIPJIT_T __HIPJIT_SPELL(__high2, )(__HIPJIT_T2 a) { return a.y; }
inline __HIPJIT_T2 __HIPJIT_SPELL(__low2, 2)(__HIPJIT_T2 a) { return {a.x, a.x}; }
inline __HIPJIT_T2 __HIPJIT_SPELL(__high2, 2)(__HIPJIT_T2 a) { return {a.y, a.y}; }
inline __HIPJIT_T2 __HIPJIT_SPELL(__lows2, 2)(__HIPJIT_T2 a, __HIPJIT_T2 b) { return {a.x, b.x}; }
inline __HIPJIT_T2 __HIPJIT_SPELL(__highs2, 2)(__HIPJIT_T2 a, __HIPJIT_T2 b) { return {a.y, b.y}; }
inline __HIPJIT_T2 __lowhigh2highlow(__HIPJIT_T2 a) { return {a.y, a.x}; }
inline float __low2float(__HIPJIT_T2 a) { return a.x; }
inline float __high2float(__HIPJIT_T2 a) { return a.y; }

__HIPJIT_ARITHMETIC(+, __hadd, __hadd2) __HIPJIT_ARITHMETIC(-, __hsub, __hsub2)
__HIPJIT_ARITHMETIC(*, __hmul, __hmul2) __HIPJIT_ARITHMETIC(/, __hdiv, __h2div)
__HIPJIT_STEP(++, 1) __HIPJIT_STEP(--, -1)
inline __HIPJIT_T operator+(__HIPJIT_T x) { return x; }
inline __HIPJIT_T operator-(__HIPJIT_T x) { return x.__bits ^= 0x8000, x; }
inline __HIPJIT_T2 operator-(__HIPJIT_T2 a) { return {-a.x, -a.y}; }
inline bool operator==(__HIPJIT_T2 a, __HIPJIT_T2 b) { return float(a.x) == float(b.x) && float(a.y) == float(b.y); }
inline bool operator!=(__HIPJIT_T2 a, __HIPJIT_T2 b) { return !(a == b); }
inline __HIPJIT_T __hneg(__HIPJIT_T x) { return -x; }
inline __HIPJIT_T2 __hneg2(__HIPJIT_T2 a) { return -a; }
inline __HIPJIT_T __habs(__HIPJIT_T x) { return x.__bits &= 0x7fff, x; }
inline __HIPJIT_T2 __habs2(__HIPJIT_T2 a) { return {__habs(a.x), __habs(a.y)}; }
inline __HIPJIT_T __hfma(__HIPJIT_T a, __HIPJIT_T b, __HIPJIT_T c) { return fmaf(a, b, c); }
inline __HIPJIT_T2 __hfma2(__HIPJIT_T2 a, __HIPJIT_T2 b, __HIPJIT_T2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
inline bool __hisnan(__HIPJIT_T x) { return float(x) != float(x); }
inline __HIPJIT_T __hmax(__HIPJIT_T a, __HIPJIT_T b) { return __hisnan(b) || float(a) > float(b) ? a : b; }
inline __HIPJIT_T __hmin(__HIPJIT_T a, __HIPJIT_T b) { return __hisnan(b) || float(a) < float(b) ? a : b; }

__HIPJIT_COMPARISON(eq, a == b, !(a < b || a > b)) __HIPJIT_COMPARISON(ne, a != b, a != b)
__HIPJIT_COMPARISON(lt, a < b, !(a >= b)) __HIPJIT_COMPARISON(le, a <= b, !(a > b))
__HIPJIT_COMPARISON(gt, a > b, !(a <= b)) __HIPJIT_COMPARISON(ge, a >= b, !(a < b))
__HIPJIT_EACH(__HIPJIT_T2, __heq2, __heq) __HIPJIT_EACH(__HIPJIT_T2, __hne2, __hne) __HIPJIT_EACH(__HIPJIT_T2, __hlt2, __hlt)
__HIPJIT_EACH(__HIPJIT_T2, __hle2, __hle) __HIPJIT_EACH(__HIPJIT_T2, __hge2, __hge)

__HIPJIT_LIBM(ceil) __HIPJIT_LIBM(floor) __HIPJIT_LIBM(trunc) __HIPJIT_LIBM(rint) __HIPJIT_LIBM(sin) __HIPJIT_LIBM(cos)
__HIPJIT_LIBM(exp) __HIPJIT_LIBM(exp2) __HIPJIT_LIBM(exp10) __HIPJIT_LIBM(log) __HIPJIT_LIBM(log2) __HIPJIT_LIBM(log10)
__HIPJIT_LIBM(sqrt) __HIPJIT_LIBM(rsqrt) __HIPJIT_FUNCTION(rcp, 1 / x)
__HIPJIT_END_OPTIONAL

#undef __HIPJIT_LIBM
#undef __HIPJIT_FUNCTION
#undef __HIPJIT_COMPARISON
#undef __HIPJIT_STEP
#undef __HIPJIT_ARITHMETIC
#undef __HIPJIT_EACH
#undef __HIPJIT_SPELL
#undef __HIPJIT_T2
#undef __HIPJIT_T
    // clang-format on
