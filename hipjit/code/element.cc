#include "hipjit/code/element.h"

#include <array>
#include <utility>

#include "hipjit/base/text.h"
#include "hipjit/code/signature.h"

namespace hipjit {
namespace {

// The vendors' small floating-point types, without the leading underscores and the vendor's prefix.
constexpr auto kSmallFloats = std::to_array<std::pair<std::string_view, Number>>({
    {"half", {.kind = Number::Kind::kFloat, .bytes = 2}},
    {"fp16", {.kind = Number::Kind::kFloat, .bytes = 2}},
    {"Float16", {.kind = Number::Kind::kFloat, .bytes = 2}},
    {"bfloat16", {.kind = Number::Kind::kBFloat, .bytes = 2}},
    {"bf16", {.kind = Number::Kind::kBFloat, .bytes = 2}},
    {"fp8_e4m3", {.kind = Number::Kind::kE4M3, .bytes = 1}},
    {"fp8_e4m3_fnuz", {.kind = Number::Kind::kE4M3Fnuz, .bytes = 1}},
    {"fp8_e5m2", {.kind = Number::Kind::kE5M2, .bytes = 1}},
    {"fp8_e5m2_fnuz", {.kind = Number::Kind::kE5M2Fnuz, .bytes = 1}},
});

// What the names of CUDA's vector types begin with, and the types of their elements.
constexpr auto kVectorElements = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"char", "signed char"},
    {"uchar", "unsigned char"},
    {"short", "short"},
    {"ushort", "unsigned short"},
    {"int", "int"},
    {"uint", "unsigned int"},
    {"long", "long"},
    {"ulong", "unsigned long"},
    {"longlong", "long"},
    {"ulonglong", "unsigned long"},
    {"float", "float"},
    {"double", "double"},
});

std::optional<Number> number_named(std::string_view name) {
  const detail::TypeShape shape = parse_type(name).shape;
  switch (shape.scalar) {
    case detail::Scalar::kBool:
      return Number{.kind = Number::Kind::kBool, .bytes = 1};
    case detail::Scalar::kChar:
    case detail::Scalar::kSigned:
      return Number{.kind = Number::Kind::kSigned, .bytes = shape.scalar_size};
    case detail::Scalar::kUnsigned:
      return Number{.kind = Number::Kind::kUnsigned, .bytes = shape.scalar_size};
    case detail::Scalar::kFloat:
      return Number{.kind = Number::Kind::kFloat, .bytes = shape.scalar_size};
    case detail::Scalar::kOther:
    case detail::Scalar::kVoid:
      break;
  }
  // A type of the user's may be called half, and be anything.
  if (!name.starts_with('_') && !name.starts_with("hip_")) return std::nullopt;
  for (const std::string_view prefix : {"_", "_", "hip_", "nv_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  const auto* small = std::ranges::find(kSmallFloats, name, [](const auto& each) { return each.first; });
  return small != kSmallFloats.end() ? std::optional(small->second) : std::nullopt;
}

}  // namespace

Element element_of(std::string_view type) {
  std::string_view name = type;
  if (const auto scalar = number_named(name)) return {.number = scalar};
  if (const std::size_t open = name.find('<'); open != std::string_view::npos) {
    const Strings arguments = split(name.substr(open + 1, name.size() - open - 2), ',');
    if (name.substr(0, open).ends_with("::complex") && arguments.size() == 1) {
      return {.number = number_named(arguments[0]), .lanes = 2};
    }
    if (name.substr(0, open) != "HIP_vector_type" || arguments.size() != 2) return {};
    const auto lanes = static_cast<std::uint32_t>(trim(arguments[1]).at(0) - '0');
    return {.number = number_named(arguments[0]), .lanes = lanes, .is_vector = true};
  }
  if (name.empty() || name.back() < '1' || name.back() > '4') return {};
  const auto lanes = static_cast<std::uint32_t>(name.back() - '0');
  name.remove_suffix(1);
  const auto* vector = std::ranges::find(kVectorElements, name, [](const auto& each) { return each.first; });
  const auto number = vector != kVectorElements.end() ? number_named(vector->second) : number_named(name);
  return {.number = number, .lanes = lanes, .is_vector = true};
}

ElementType element_type_of(const std::optional<Number>& number) {
  if (!number) return ElementType::kOther;
  switch (number->kind) {
    case Number::Kind::kSigned:
    case Number::Kind::kUnsigned:
    case Number::Kind::kBool:
      return ElementType::kInteger;
    case Number::Kind::kFloat:
      return number->bytes == 2 ? ElementType::kHalf : number->bytes == 4 ? ElementType::kFloat : ElementType::kDouble;
    case Number::Kind::kBFloat:
      return ElementType::kBFloat16;
    case Number::Kind::kE4M3:
    case Number::Kind::kE4M3Fnuz:
      return ElementType::kFloat8E4M3;
    case Number::Kind::kE5M2:
    case Number::Kind::kE5M2Fnuz:
      return ElementType::kFloat8E5M2;
  }
  return ElementType::kOther;
}

}  // namespace hipjit
