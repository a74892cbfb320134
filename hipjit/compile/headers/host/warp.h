// Shuffles, votes and reductions. Those with no mask ask the scheduler for the lanes that run together.
#pragma once

// clang-format off
namespace __hipjit {

// ROCm takes only a mask of 64 bits. A warp of 32 lanes also takes NVIDIA's.
struct Mask {
  template <class T> Mask(T lanes) : bits(lanes) { static_assert(sizeof(T) == 8 || warpSize == 32, "with 64 lanes, a mask must be a 64-bit integer, such as ~0ULL"); }
  unsigned long long bits;
};
struct Masked {
  Mask mask;
  SyncRequest meet(unsigned long long value) const { return sync<__hipjit_wait_with_value>(Sync::kWarp, mask.bits, value); }
};
struct Unmasked {
  SyncRequest meet(unsigned long long value) const { return sync<__hipjit_wait_in_lockstep>(Sync::kWarp, 0, value); }
};

// compile/host/kernels.cc ends each turn of a loop with this.
constexpr bool end_turn(bool result = true) { return result; }

}  // namespace __hipjit

__HIPJIT_OPTIONAL
inline unsigned __lane_id() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize; }
template <class T> __HIPJIT_UNCHECKED T __hipjit_value_of(const __hipjit::SyncRequest& warp, int lane) {
  const unsigned long long bits = warp.values[lane];
  return __hipjit::bit_cast<T>(bits);
}

// A source outside the caller's group of `width` lanes gives the caller's own value. A lane that is absent gives 0.
template <class Lanes, class T> T __hipjit_shuffle(Lanes lanes, T value, long long source, int width, bool may_be_earlier) {
  if (width < 1 || width > warpSize || (width & (width - 1)) != 0) __hipjit::fail("a shuffle's width must be a power of two up to warpSize, which is 32 on the device host and 64 on host-wave64");
  const __hipjit::SyncRequest warp = lanes.meet(__hipjit::bit_cast<unsigned long long>(value));
  const int first = int(__lane_id()) & -width;
  if (source < (may_be_earlier ? 0 : first) || source >= first + width) return value;
  return warp.mask >> source & 1 ? __hipjit_value_of<T>(warp, int(source)) : __hipjit::bit_cast<T>(0ULL);
}

template <class Lanes> unsigned long long __hipjit_ballot(Lanes lanes, bool vote) {
  const __hipjit::SyncRequest warp = lanes.meet(vote);
  return 1ULL * warp.others << 32 | warp.count;
}

template <class Lanes, class T> unsigned long long __hipjit_match(Lanes lanes, T value, int* all_match) {
  const __hipjit::SyncRequest warp = lanes.meet(__hipjit::bit_cast<unsigned long long>(value));
  unsigned long long equal = 0;
  for (int lane = 0; lane < warpSize; ++lane) {
    if ((warp.mask >> lane & 1) && __hipjit_value_of<T>(warp, lane) == value) equal |= 1ULL << lane;
  }
  return all_match == nullptr || (*all_match = equal == warp.mask) ? equal : 0;
}

#define __HIPJIT_SHUFFLE(name, Operand, source, may_be_earlier) \
  template <class T> T name##_sync(__hipjit::Mask mask, T value, Operand n, int width = warpSize) { \
    const long long lane = __lane_id(); \
    return __hipjit_shuffle(__hipjit::Masked{mask}, value, source, width, may_be_earlier); \
  } \
  template <class T> T name(T value, Operand n, int width = warpSize) { \
    const long long lane = __lane_id(); \
    return __hipjit_shuffle(__hipjit::Unmasked{}, value, source, width, may_be_earlier); \
  }
__HIPJIT_SHUFFLE(__shfl, int, (lane & -width) + (n & (width - 1)), false)
__HIPJIT_SHUFFLE(__shfl_up, unsigned, lane - n, false)
__HIPJIT_SHUFFLE(__shfl_down, unsigned, lane + n, false)
__HIPJIT_SHUFFLE(__shfl_xor, int, lane ^ n, true)
#undef __HIPJIT_SHUFFLE

#define __HIPJIT_REDUCE(name, combined) \
  template <class T> T __reduce_##name##_sync(__hipjit::Mask mask, T value) { \
    const __hipjit::SyncRequest warp = __hipjit::Masked{mask}.meet(__hipjit::bit_cast<unsigned long long>(value)); \
    T a = __hipjit_value_of<T>(warp, __builtin_ctzll(warp.mask)); \
    for (unsigned long long rest = warp.mask & (warp.mask - 1); rest != 0; rest &= rest - 1) { \
      const T b = __hipjit_value_of<T>(warp, __builtin_ctzll(rest)); \
      a = combined; \
    } \
    return a; \
  }
__HIPJIT_REDUCE(add, a + b) __HIPJIT_REDUCE(min, b < a ? b : a) __HIPJIT_REDUCE(max, a < b ? b : a)
__HIPJIT_REDUCE(and, a & b) __HIPJIT_REDUCE(or, a | b) __HIPJIT_REDUCE(xor, a ^ b)
#undef __HIPJIT_REDUCE

inline unsigned long long __ballot_sync(__hipjit::Mask mask, int vote) { return __hipjit_ballot(__hipjit::Masked{mask}, vote != 0); }
inline int __any_sync(__hipjit::Mask mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(__hipjit::Mask mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
inline unsigned long long __ballot(int vote) { return __hipjit_ballot(__hipjit::Unmasked{}, vote != 0); }
inline unsigned long long __ballot64(int vote) { return __ballot(vote); }
inline int __any(int vote) { return __ballot(vote) != 0; }
inline int __all(int vote) { return __ballot(!vote) == 0; }
inline unsigned long long __activemask() { return __ballot(1); }
inline unsigned long long __lanemask_eq() { return 1UL << __lane_id(); }
inline unsigned __mbcnt_lo(unsigned mask, unsigned base) { return __builtin_popcountl(mask & (__lanemask_eq() - 1)) + base; }
inline unsigned __mbcnt_hi(unsigned mask, unsigned base) { return __builtin_popcountl(mask & (__lanemask_eq() - 1) >> 32) + base; }
inline unsigned long long __lanemask_lt() { return __activemask() & (__lanemask_eq() - 1); }
// As in AMD's, the last lane of 64 takes no part.
inline unsigned long long __lanemask_gt() { return __lane_id() == 63 ? 0 : __activemask() & (~1UL << __lane_id()); }
template <class T> unsigned long long __match_any(T value) { return __hipjit_match(__hipjit::Unmasked{}, value, nullptr); }
template <class T> unsigned long long __match_all(T value, int* all_match) { return __hipjit_match(__hipjit::Unmasked{}, value, all_match); }
template <class T> unsigned long long __match_any_sync(__hipjit::Mask mask, T value) { return __hipjit_match(__hipjit::Masked{mask}, value, nullptr); }
template <class T> unsigned long long __match_all_sync(__hipjit::Mask mask, T value, int* all_match) { return __hipjit_match(__hipjit::Masked{mask}, value, all_match); }
inline void __syncwarp(__hipjit::Mask mask = ~0ULL) { __hipjit::Masked{mask}.meet(0); }
__HIPJIT_END_OPTIONAL
// clang-format on
