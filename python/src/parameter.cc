#include "python/src/parameter.h"

#include <array>
#include <bit>
#include <utility>

#include "hipjit/base/text.h"
#include "hipjit/code/element.h"
#include "hipjit/code/signature.h"

namespace hipjit::python {
namespace {

using detail::Scalar;

Dtype dtype_of(const Number& number) { return make_dtype(static_cast<DtypeCode>(number.kind), number.bytes); }

// In the order of DLPack's codes.
constexpr auto kWideNames = std::to_array<std::string_view>({"int", "uint", "float", "handle", "bfloat", "complex"});
constexpr auto kNarrowNames =
    std::to_array<std::string_view>({"bool", "float8_e3m4", "float8_e4m3", "float8_e4m3b11fnuz", "float8_e4m3fn",
                                     "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"});

// For a template whose first two arguments are a type of number and a count, in either order.
std::optional<Parameter::Vector> possible_vector_named(std::string_view name) {
  const std::size_t open = name.find('<');
  if (open == std::string_view::npos || !name.ends_with('>')) return std::nullopt;
  Strings arguments = split(name.substr(open + 1, name.size() - open - 2), ',');
  if (arguments.size() < 2) return std::nullopt;
  const auto count_in = [](std::string_view text) { return parse_number(text.substr(0, text.find_first_of("uUlL"))); };
  if (count_in(trim(arguments[0]))) std::swap(arguments[0], arguments[1]);
  const Element element = element_of(trim(arguments[0]));
  const auto count = count_in(trim(arguments[1]));
  if (!element.number || count.value_or(0) == 0 || *count > UINT16_MAX) return std::nullopt;
  return Parameter::Vector{.element = dtype_of(*element.number),
                           .bytes = static_cast<std::uint32_t>(*count) * element.lanes * element.number->bytes};
}

bool is_integer(const Dtype& dtype) { return has_code(dtype, DtypeCode::Int) || has_code(dtype, DtypeCode::UInt); }

}  // namespace

std::string name_of(const Dtype& dtype) {
  const std::size_t code = dtype.code;
  const std::string lanes = dtype.lanes == 1 ? "" : cat("x", dtype.lanes);
  if (code < kWideNames.size()) return cat(kWideNames[code], int{dtype.bits}, lanes);
  return cat(code - kWideNames.size() < kNarrowNames.size() ? kNarrowNames[code - kWideNames.size()] : "a narrow type",
             lanes);
}

std::optional<Dtype> narrow_dtype_named(std::string_view name) {
  if (name == "bfloat16") return make_dtype(DtypeCode::Bfloat, 2);
  const auto* found = std::ranges::find(kNarrowNames, name);
  if (found == kNarrowNames.end()) return std::nullopt;
  return make_dtype(static_cast<DtypeCode>(std::ssize(kWideNames) + (found - kNarrowNames.begin())), 1);
}

ElementType element_type_of(const std::optional<Dtype>& dtype) {
  if (!dtype) return ElementType::kOther;
  const bool is_complex = has_code(*dtype, DtypeCode::Complex);
  return hipjit::element_type_of(
      Number{.kind = is_complex ? Number::Kind::kFloat : static_cast<Number::Kind>(dtype->code),
             .bytes = dtype->bits / (is_complex ? 16U : 8U)});
}

Parameter::Parameter(const ArgumentInfo& argument) : offset(argument.offset), size(argument.size) {
  if (argument.type.empty()) {
    if (argument.kind == ArgumentKind::kValue || size != sizeof(void*)) kind = Kind::kValue;
    return;
  }
  const ParsedType type = parse_type(argument.type);
  kind = type.shape.indirections > 0 && size == sizeof(void*) ? Kind::kPointer : Kind::kValue;
  points_to_const = type.points_to_const;
  takes_any_sign = type.shape.scalar == Scalar::kChar || type.shape.indirections > 1;
  const Element found = type.shape.indirections > 1
                            ? Element{.number = Number{.kind = Number::Kind::kUnsigned, .bytes = sizeof(void*)}}
                            : element_of(type.base);
  if (!found.number && kind == Kind::kPointer && type.shape.scalar != Scalar::kVoid) {
    struct_name = type.base;
    possible_vector = possible_vector_named(type.base);
  }
  if (!found.number) return;
  const std::uint32_t element_size = found.number->bytes;
  if (kind == Kind::kValue && element_size * found.lanes != size) return;
  element = dtype_of(*found.number);
  lanes = found.lanes;
  alignment = found.is_vector && std::has_single_bit(lanes) ? std::min(element_size * lanes, 16U) : element_size;
}

bool Parameter::can_point_to(const std::optional<Dtype>& given) const {
  if (!element) return true;
  if (!given) return false;
  if (has_code(*given, DtypeCode::Complex)) {
    return lanes == 2 && has_code(*element, DtypeCode::Float) && given->bits == 2 * element->bits;
  }
  return *given == *element || (takes_any_sign && is_integer(*given) && given->bits == element->bits);
}

}  // namespace hipjit::python
