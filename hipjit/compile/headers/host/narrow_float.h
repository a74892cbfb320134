// Rounding to the two floats of 16 bits.
#pragma once

// clang-format off
namespace __hipjit {

// To the nearest, and to the even one of two.
template <int kFractionBits> inline unsigned short narrow_bits(double value) {
  constexpr int kBias = (1 << (14 - kFractionBits)) - 1, kInfinity = (2 * kBias + 1) << kFractionBits;
  const unsigned long long wide = bit_cast<unsigned long long>(value);
  const int sign = int(wide >> 48) & 0x8000, exponent = int(wide >> 52 & 0x7ff) - 1023 + kBias;
  if (value != value) return (unsigned short)(sign | kInfinity | 1 << (kFractionBits - 1));
  if (exponent > 2 * kBias) return (unsigned short)(sign | kInfinity);
  const int dropped = 52 - kFractionBits + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 53) return (unsigned short)sign;
  const unsigned long long significand = (wide & ((1ULL << 52) - 1)) | 1ULL << 52;
  const int rounded = int((significand + (1ULL << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped);
  // The leading one, and a carry out of the fraction, land in the exponent.
  return (unsigned short)(sign | (((exponent < 1 ? 0 : exponent - 1) << kFractionBits) + rounded));
}

}  // namespace __hipjit
// clang-format on
