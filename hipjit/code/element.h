// Which numbers a kernel's parameter is made of, or points to.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "hipjit/memory_range.h"

namespace hipjit {

struct Number {
  // The values are DLPack's codes.
  enum class Kind : std::uint8_t {
    kSigned = 0,
    kUnsigned = 1,
    kFloat = 2,
    kBFloat = 4,
    kBool = 6,
    kE4M3 = 10,
    kE4M3Fnuz = 11,
    kE5M2 = 12,
    kE5M2Fnuz = 13,
  };

  Kind kind;
  std::uint32_t bytes;
};

struct Element {
  std::optional<Number> number{};  // empty for void, and for a struct or an enum that is not a vendor's
  std::uint32_t lanes = 1;         // 4 for a float4, and 2 for a complex number
  bool is_vector = false;          // aligned to its whole size, if that is a power of two
};

// Takes ParsedType::base.
Element element_of(std::string_view type);

ElementType element_type_of(const std::optional<Number>& number);

}  // namespace hipjit
