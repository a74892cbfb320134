#include "python/src/values.h"

#include <nanobind/stl/string.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "hipjit/base/text.h"
#include "python/src/arrays.h"
#include "python/src/helpers.h"

namespace hipjit::python {
namespace {

[[noreturn]] void refuse(nb::handle value, std::string_view why) {
  throw Refusal(cat("a value of type ", type_of(value), why));
}

[[noreturn]] void refuse_range(nb::handle value, const Dtype& dtype) {
  throw Refusal(cat(nb::str(value).c_str(), ", which is out of the range of ", name_of(dtype)));
}

// `kind` is a class of the module numbers, which answers in Python.
bool is_number(nb::handle value, const char* kind) {
  const nb::object type = nb::module_::import_("numbers").attr(kind);
  const int answer = unless_python_exits([&] { return PyObject_IsInstance(value.ptr(), type.ptr()); });
  if (answer < 0) throw nb::python_error();
  return answer != 0;
}

void write_integer(nb::handle value, const Dtype& dtype, bool takes_any_sign, std::byte* place) {
  const nb::object integer = nb::steal(PyNumber_Index(value.ptr()));
  if (!integer.is_valid()) {
    PyErr_Clear();
    refuse(value, ", which is not an integer");
  }
  const bool is_signed = has_code(dtype, DtypeCode::Int);
  const unsigned bits = has_code(dtype, DtypeCode::Bool) ? 1 : dtype.bits;
  const std::uint64_t all_ones = std::numeric_limits<std::uint64_t>::max() >> (64 - bits);
  const std::uint64_t highest = is_signed && !takes_any_sign ? all_ones / 2 : all_ones;
  const std::int64_t lowest = is_signed ? -static_cast<std::int64_t>(all_ones / 2) - 1 : 0;
  int overflow = 0;
  const std::int64_t as_signed = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  auto pattern = static_cast<std::uint64_t>(as_signed);
  const bool fits = overflow != 0 ? overflow > 0 && nb::try_cast(integer, pattern) && pattern <= highest
                                  : (as_signed < 0 ? as_signed >= lowest : pattern <= highest);
  if (!fits) refuse_range(value, dtype);
  std::memcpy(place, &pattern, dtype.bits / 8U);  // its low bytes come first
}

// The nearest number of 16 bits with a fraction of this width. Empty if a finite one would become infinite.
std::optional<std::uint16_t> round_to_16_bits(double number, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int infinity = (2 * bias + 1) << fraction_bits;
  int bits = std::isnan(number) ? infinity | 1 << (fraction_bits - 1) : infinity;
  if (std::isfinite(number)) {
    const int exponent = std::max(std::ilogb(number), 1 - bias);
    // With its leading one, which goes into the exponent's field, as does a carry from rounding.
    const auto significand = static_cast<int>(std::nearbyint(std::ldexp(std::abs(number), fraction_bits - exponent)));
    bits = ((exponent + bias - 1) << fraction_bits) + significand;
    if (bits >= infinity) return std::nullopt;
  }
  return static_cast<std::uint16_t>(std::signbit(number) ? bits | 0x8000 : bits);
}

void write_real(nb::handle value, const Dtype& dtype, std::byte* place) {
  // numpy would drop the imaginary part.
  if (!PyFloat_CheckExact(value.ptr()) && !PyLong_CheckExact(value.ptr()) && !is_number(value, "Real")) {
    refuse(value, ", which is not a real number");
  }
  const double number = PyFloat_AsDouble(value.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    refuse_range(value, dtype);
  }
  if (std::isinf(number) && value.not_equal(nb::float_(number))) refuse_range(value, dtype);  // a long double
  if (dtype.bits == 64) {
    std::memcpy(place, &number, sizeof number);
  } else if (dtype.bits == 32) {
    const auto narrow = static_cast<float>(number);
    if (std::isinf(narrow) && std::isfinite(number)) refuse_range(value, dtype);
    std::memcpy(place, &narrow, sizeof narrow);
  } else {
    const auto narrow = round_to_16_bits(number, has_code(dtype, DtypeCode::Bfloat) ? 7 : 10);
    if (!narrow) refuse_range(value, dtype);
    std::memcpy(place, &*narrow, sizeof *narrow);
  }
}

bool is_plain_number(nb::handle value) {
  return PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr()) || PyBool_Check(value.ptr());
}

// A scalar of ctypes has its number in an attribute, and numpy's bool is no integer.
nb::object number_in(nb::handle value) {
  if (is_plain_number(value)) return nb::borrow(value);
  if (is_array(value)) throw Refusal("an array");
  if (nb::hasattr(value, "_type_") && nb::hasattr(value, "value")) return value.attr("value");
  return nb::hasattr(value, "item") ? value.attr("item")() : nb::borrow(value);
}

void write_number(nb::handle value, const Parameter& parameter, std::byte* place) {
  const Dtype& dtype = *parameter.element;
  if (has_code(dtype, DtypeCode::Float) || has_code(dtype, DtypeCode::Bfloat)) {
    write_real(number_in(value), dtype, place);
  } else {
    write_integer(number_in(value), dtype, parameter.takes_any_sign, place);
  }
}

bool can_convert_to(const Parameter& parameter) {
  return parameter.element && parameter.element->code <= static_cast<std::uint8_t>(DtypeCode::Bool);
}

// A tuple for a vector, or a complex number for a pair of reals. False if it is neither.
bool try_writing_lanes(nb::handle value, const Parameter& parameter, std::byte* place) {
  const bool is_complex = !PyTuple_Check(value.ptr()) && is_number(value, "Complex") && !is_number(value, "Real");
  if (!is_complex && !PyTuple_Check(value.ptr())) return false;
  const nb::tuple lanes =
      is_complex ? nb::make_tuple(value.attr("real"), value.attr("imag")) : nb::borrow<nb::tuple>(value);
  if (lanes.size() != parameter.lanes) throw Refusal(cat(lanes.size(), " numbers in place of ", parameter.lanes));
  for (std::size_t i = 0; i < lanes.size(); ++i)
    write_number(lanes[i], parameter, place + i * parameter.element->bits / 8);
  return true;
}

// numpy has no handy way to write a struct but as an array of one.
bool is_one_struct(nb::handle value) {
  return library_of(value) == Library::kNumpy && !value.attr("dtype").attr("names").is_none() &&
         nb::cast<std::size_t>(value.attr("size")) == 1 && !nb::cast<bool>(value.attr("dtype").attr("hasobject"));
}

// Nothing tells an enum from a struct here, so the value's class must say that one is meant.
bool try_writing_enum(nb::handle value, const Parameter& parameter, std::byte* place) {
  static constinit Member enums("enum", "Enum");
  if (parameter.element || !PyLong_Check(value.ptr()) || !enums.includes(value) ||
      !is_among(parameter.size, std::array{1U, 2U, 4U, 8U}))
    return false;
  write_integer(value, make_dtype(DtypeCode::Int, parameter.size), /*takes_any_sign=*/true, place);
  return true;
}

void copy_bytes(nb::handle value, const Parameter& parameter, std::byte* place) {
  if (is_array(value) && !is_one_struct(value)) throw Refusal("an array");
  const nb::object view = nb::steal(PyMemoryView_FromObject(value.ptr()));
  if (!view.is_valid()) {
    PyErr_Clear();
    refuse(value,
           cat("; it takes ", parameter.size, " bytes: a numpy scalar, a ctypes object, a bytes object or an IntEnum"));
  }
  const nb::bytes bytes(view.attr("tobytes")());
  // A numpy scalar of the same size would pass for a float2.
  if (parameter.element && parameter.lanes > 1 && nb::hasattr(value, "imag")) refuse(value, ", which is one number");
  if (bytes.size() != parameter.size) refuse(value, cat(", which has ", bytes.size(), " bytes, not ", parameter.size));
  std::memcpy(place, bytes.data(), bytes.size());
}

}  // namespace

bool is_array(nb::handle value) {
  return nb::hasattr(value, "__dlpack__") || !optional_attribute(value, "__cuda_array_interface__").is_none();
}

void write_value(nb::handle value, const Parameter& parameter, std::byte* place) {
  if (can_convert_to(parameter) && parameter.lanes == 1) return write_number(value, parameter, place);
  if (can_convert_to(parameter) && try_writing_lanes(value, parameter, place)) return;
  if (!try_writing_enum(value, parameter, place)) copy_bytes(value, parameter, place);
}

}  // namespace hipjit::python
