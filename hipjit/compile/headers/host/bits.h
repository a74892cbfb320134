// Integer and bit intrinsics.
#pragma once

// clang-format off
namespace __hipjit {
template <class To, class From> To bit_cast(From from) {
  static_assert(sizeof(To) <= 8 && sizeof(From) <= 8, "at most 8 bytes");
  unsigned long long bits = 0;
  To to;
  __builtin_memcpy(&bits, &from, sizeof from);
  __builtin_memcpy(static_cast<void*>(&to), &bits, sizeof to);
  return to;
}
}  // namespace __hipjit

__HIPJIT_OPTIONAL
inline unsigned __popc(unsigned x) { return __builtin_popcount(x); }
inline unsigned __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __lastbit_u32_u64(unsigned long x) { return __builtin_ffsl(x) - 1; }
inline unsigned long long __brevll(unsigned long long x) {
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}
inline unsigned __brev(unsigned x) { return unsigned(__brevll(x) >> 32); }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= unsigned((1ULL * high << 32 | low) >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return unsigned((1ULL * high << 32 | low) << (n & 31) >> 32); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) { return unsigned((1ULL * high << 32 | low) >> (n & 31)); }
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned n) { return n >= 32 ? low : __funnelshift_l(low, high, n); }
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned n) { return n >= 32 ? high : __funnelshift_r(low, high, n); }
inline unsigned __bitextract_u32(unsigned x, unsigned first, unsigned count) { return x >> (first & 31) & ((1U << (count & 31)) - 1); }
inline unsigned long long __bitextract_u64(unsigned long x, unsigned first, unsigned count) { return x >> (first & 63) & ((1UL << (count & 63)) - 1); }
inline unsigned __bitinsert_u32(unsigned x, unsigned bits, unsigned first, unsigned count) {
  const unsigned field = ((1U << (count & 31)) - 1) << (first & 31);
  return (x & ~field) | (bits << (first & 31) & field);
}
inline unsigned long long __bitinsert_u64(unsigned long x, unsigned long bits, unsigned first, unsigned count) {
  const unsigned long field = ((1UL << (count & 63)) - 1) << (first & 63);
  return (x & ~field) | (bits << (first & 63) & field);
}
// The place of the nth bit that is set, from `base` upwards, or downwards if n is negative. -1 if there is none.
inline int __hipjit_nth_set_bit(unsigned long mask, int width, unsigned base, int n) {
  if (n == 0) return mask >> base & 1 ? int(base) : -1;
  const int step = n < 0 ? -1 : 1;
  for (int place = int(base); place >= 0 && place < width; place += step) {
    if ((mask >> place & 1) && (n -= step) == 0) return place;
  }
  return -1;
}
inline int __fns32(unsigned long mask, unsigned base, int n) { return __hipjit_nth_set_bit(mask, 32, base, n); }
inline int __fns64(unsigned long mask, unsigned base, int n) { return __hipjit_nth_set_bit(mask, 64, base, n); }
inline int __fns(unsigned mask, unsigned base, int n) { return __fns32(mask, base, n); }
inline int __mulhi(int a, int b) { return int(1LL * a * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) { return unsigned(1ULL * a * b >> 32); }
inline long long __mul64hi(long long a, long long b) { return (long long)(__int128(a) * b >> 64); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned long long)((unsigned __int128)a * b >> 64); }
inline int __mul24(int a, int b) { return int(1LL * (int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8)); }
inline int __umul24(unsigned a, unsigned b) { return int((a & 0xffffff) * (b & 0xffffff)); }
inline int __hadd(int a, int b) { return int((1LL * a + b) >> 1); }
inline int __rhadd(int a, int b) { return int((1LL * a + b + 1) >> 1); }
inline unsigned __uhadd(unsigned a, unsigned b) { return unsigned((1ULL * a + b) >> 1); }
inline unsigned __urhadd(unsigned a, unsigned b) { return unsigned((1ULL * a + b + 1) >> 1); }
inline unsigned __sad(int a, int b, unsigned c) { return (a > b ? unsigned(a) - b : unsigned(b) - a) + c; }
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return (a > b ? a - b : b - a) + c; }

inline int __float_as_int(float x) { return __hipjit::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return __hipjit::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return __hipjit::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return __hipjit::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return __hipjit::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return __hipjit::bit_cast<double>(x); }
inline int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return int(__double_as_longlong(x)); }
inline double __hiloint2double(int high, int low) { return __longlong_as_double((long long)(1ULL * unsigned(high) << 32 | unsigned(low))); }
__HIPJIT_END_OPTIONAL
// clang-format on
