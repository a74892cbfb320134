// For code generators: scalar types and values as kernel source spells them, on every target.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "hipjit/detail.h"

namespace hipjit {

// The bits of a __half. Source that uses one includes <hip/hip_fp16.h>.
struct Half {
  std::uint16_t bits = 0;
};
// The bits of a hip_bfloat16. Source that uses one includes <hip/hip_bfloat16.h>.
struct BFloat16 {
  std::uint16_t bits = 0;
};

// Such as "unsigned int" or "__half". instance() spells type<T> the same way.
template <class T>
inline constexpr std::string_view spelling = detail::type_name<T>();
template <>
inline constexpr std::string_view spelling<Half> = "__half";
template <>
inline constexpr std::string_view spelling<BFloat16> = "hip_bfloat16";

namespace detail {
HIPJIT_API std::string integer_literal(std::string_view type, std::uint64_t value, bool is_signed);
}

// An expression of the value's type with exactly its bits, safe beside any operator. Integers and finite floats and
// doubles are constant expressions; infinities, NaNs and 16-bit floats are for device code only.
HIPJIT_API std::string literal(float value);
HIPJIT_API std::string literal(double value);
HIPJIT_API std::string literal(Half value);
HIPJIT_API std::string literal(BFloat16 value);
template <std::integral T>
  requires(sizeof(T) <= sizeof(std::uint64_t))
std::string literal(T value) {
  return detail::integer_literal(spelling<T>, static_cast<std::uint64_t>(value), std::is_signed_v<T>);
}

}  // namespace hipjit
