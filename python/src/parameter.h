// What a kernel's parameter takes, in the terms of the array libraries.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "hipjit/binary.h"
#include "hipjit/memory_range.h"

namespace hipjit::python {

namespace nb = nanobind;

using Dtype = nb::dlpack::dtype;
using DtypeCode = nb::dlpack::dtype_code;

constexpr Dtype make_dtype(DtypeCode code, std::size_t bytes) {
  return {.code = static_cast<std::uint8_t>(code), .bits = static_cast<std::uint8_t>(bytes * 8), .lanes = 1};
}
constexpr bool has_code(const Dtype& dtype, DtypeCode code) { return dtype.code == static_cast<std::uint8_t>(code); }
// Such as "float32".
std::string name_of(const Dtype& dtype);
// Of a type of ml_dtypes, such as "bfloat16".
std::optional<Dtype> narrow_dtype_named(std::string_view name);
// In bytes.
constexpr std::int64_t size_of(const Dtype& dtype) { return (dtype.bits * dtype.lanes + 7) / 8; }
ElementType element_type_of(const std::optional<Dtype>& dtype);

struct Parameter {
  enum class Kind : std::uint8_t { kUnknown, kValue, kPointer };

  explicit Parameter(const ArgumentInfo& argument);
  // Whether a pointer may point into an array of this dtype. An empty one is that of an array of structs.
  [[nodiscard]] bool can_point_to(const std::optional<Dtype>& given) const;

  Kind kind = Kind::kUnknown;
  std::uint32_t offset;
  std::uint32_t size;
  // Of the value, or of what is pointed to. Empty for void, and for a struct or an enum that is not known here.
  std::optional<Dtype> element{};
  std::uint32_t lanes = 1;      // 4 for a float4, and 2 for a complex number
  std::uint32_t alignment = 1;  // of what is pointed to
  bool takes_any_sign = false;  // for char, and for an array of addresses
  bool points_to_const = false;

  std::string struct_name{};  // what is pointed to, if that is not known here
  // Set if the struct is named like Vec<float, 4>. Only the compiler can tell whether it is one.
  struct Vector {
    Dtype element;
    std::uint32_t bytes;
  };
  std::optional<Vector> possible_vector{};
};

// Says what was given for a parameter, and why that cannot be: "a float, which is not an integer".
class Refusal : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

}  // namespace hipjit::python
