#include "hipjit/tune/elements.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <sstream>

#include "hipjit/base/digest.h"
#include "hipjit/base/text.h"

namespace hipjit {
namespace {

struct ElementFormat {
  std::size_t bytes = 1;  // integers and structs are taken byte by byte
  int fraction_bits = 0;
  // A few units in the last place for the narrow types. For the wide ones, what summing in another order does.
  double tolerance = 0;
};

ElementFormat format_of(ElementType type) {
  switch (type) {
    case ElementType::kHalf:
      return {.bytes = 2, .fraction_bits = 10, .tolerance = 4e-3};
    case ElementType::kBFloat16:
      return {.bytes = 2, .fraction_bits = 7, .tolerance = 2e-2};
    case ElementType::kFloat:
      return {.bytes = 4, .fraction_bits = 23, .tolerance = 1e-4};
    case ElementType::kDouble:
      return {.bytes = 8, .fraction_bits = 52, .tolerance = 1e-10};
    case ElementType::kFloat8E4M3:
      return {.bytes = 1, .fraction_bits = 3, .tolerance = 0.125};
    case ElementType::kFloat8E5M2:
      return {.bytes = 1, .fraction_bits = 2, .tolerance = 0.25};
    case ElementType::kOther:
    case ElementType::kInteger:
      break;
  }
  return {};
}

// Of the variants of an 8-bit float, it reads the values of one, which differ from the others' by a factor.
double float_at(const ElementFormat& format, std::string_view bytes, std::size_t offset) {
  if (format.bytes == sizeof(double)) return value_at<double>(bytes, offset);
  if (format.bytes == sizeof(float)) return value_at<float>(bytes, offset);
  const int bits = format.bytes == 2 ? value_at<std::uint16_t>(bytes, offset) : value_at<std::uint8_t>(bytes, offset);
  const int sign = 1 << (format.bytes * 8 - 1);
  const int one = 1 << format.fraction_bits;
  const int exponent = (bits & (sign - 1)) >> format.fraction_bits;
  const int highest = (sign >> format.fraction_bits) - 1;
  const int fraction = bits & (one - 1);
  // It builds the power of two by its bits, since ldexp() would take most of a comparison's time.
  const auto unit =
      std::bit_cast<double>(static_cast<std::uint64_t>(1023 + exponent - highest / 2 - format.fraction_bits) << 52U);
  double magnitude = (exponent == 0 ? 2 * fraction : one + fraction) * unit;
  if (exponent == highest && format.bytes == 2) magnitude = fraction == 0 ? HUGE_VAL : std::nan("");
  return bits >= sign ? -magnitude : magnitude;
}

double allowed_difference(double wanted, const ElementFormat& format, const Tolerance& tolerance, double typical) {
  const double relative = tolerance.relative.value_or(format.tolerance);
  return tolerance.absolute.value_or(relative * typical) + relative * std::abs(wanted);
}

bool are_close(double got, double wanted, const ElementFormat& format, const Tolerance& tolerance, double typical) {
  if (!std::isfinite(wanted)) return got == wanted || (std::isnan(got) && std::isnan(wanted));
  return std::abs(got - wanted) <= allowed_difference(wanted, format, tolerance, typical);
}

// Of an element. With a size that is not a constant, memcmp would be a call.
bool is_same_at(std::size_t offset, std::size_t size, std::string_view a, std::string_view b) {
  if (size == 4) return std::memcmp(&a[offset], &b[offset], 4) == 0;
  if (size == 2) return std::memcmp(&a[offset], &b[offset], 2) == 0;
  return size == 1 ? a[offset] == b[offset] : std::memcmp(&a[offset], &b[offset], 8) == 0;
}

// Calls `visit` with the offset of each element in which the two differ, until it returns false.
void for_each_difference(std::size_t element, std::string_view a, std::string_view b, const auto& visit) {
  constexpr std::size_t kBlock = 4096;
  for (std::size_t block = 0; block < a.size(); block += kBlock) {
    if (a.substr(block, kBlock) == b.substr(block, kBlock)) continue;
    for (std::size_t offset = block; offset + element <= std::min(block + kBlock, a.size()); offset += element) {
      if (!is_same_at(offset, element, a, b) && !visit(offset)) return;
    }
  }
}

}  // namespace

bool is_float(ElementType type) { return format_of(type).fraction_bits > 0; }

double typical_magnitude(ElementType type, std::string_view before, std::string_view after) {
  constexpr std::size_t kSampleSize = 4096;
  if (!is_float(type)) return 0;
  const ElementFormat format = format_of(type);
  std::vector<double> magnitudes;
  const auto note = [&](std::size_t offset) {
    const double magnitude = std::abs(float_at(format, after, offset));
    if (magnitude > 0 && std::isfinite(magnitude)) magnitudes.push_back(magnitude);
    return magnitudes.size() < kSampleSize;
  };
  // An odd step does not keep to one column of a matrix.
  const std::size_t step = (after.size() / format.bytes / kSampleSize | 1U) * format.bytes;
  for (std::size_t offset = 0; offset + format.bytes <= after.size(); offset += step) {
    if (before.substr(offset, format.bytes) != after.substr(offset, format.bytes)) note(offset);
  }
  if (magnitudes.empty()) for_each_difference(format.bytes, before, after, note);
  if (magnitudes.empty()) return 0;
  std::ranges::sort(magnitudes);
  // The second is the larger for ordinary data. It is the smaller where most elements are masked with a huge value.
  return std::min(magnitudes[magnitudes.size() / 2], 32 * magnitudes[magnitudes.size() / 20]);
}

std::optional<std::string> first_difference(ElementType type, std::string_view actual, std::string_view expected,
                                            const Tolerance& tolerance, double typical) {
  const ElementFormat format = format_of(type);
  std::optional<std::string> found;
  for_each_difference(format.bytes, actual, expected, [&](std::size_t offset) {
    if (!is_float(type)) {
      found = cat("byte ", offset, " is ", int{value_at<std::uint8_t>(actual, offset)}, ", not ",
                  int{value_at<std::uint8_t>(expected, offset)});
      return false;
    }
    const double got = float_at(format, actual, offset);
    const double wanted = float_at(format, expected, offset);
    if (are_close(got, wanted, format, tolerance, typical)) return true;
    std::ostringstream text;
    text << "element " << offset / format.bytes << " is " << got << ", not " << wanted;
    if (std::isfinite(wanted))
      text << " (atol and rtol allow " << allowed_difference(wanted, format, tolerance, typical) << ")";
    found = text.str();
    return false;
  });
  return found;
}

std::string nudged(ElementType type, std::string_view bytes) {
  const ElementFormat format = format_of(type);
  const int exponent_bits = std::min(static_cast<int>(format.bytes) * 8 - 1 - format.fraction_bits, 7);
  const int highest_bits = 0x80 - (0x80 >> exponent_bits);
  std::string changed(bytes);
  for (std::size_t offset = 0; offset + format.bytes <= bytes.size(); offset += format.bytes) {
    const auto lowest = static_cast<unsigned char>(bytes[offset]);
    if (format.fraction_bits > 0) {
      // Only an infinity or a NaN has all the exponent's bits set in its highest byte, but for a few huge numbers.
      if ((bytes[offset + format.bytes - 1] & highest_bits) != highest_bits)
        changed[offset] = static_cast<char>(lowest ^ 1U);
    } else if (lowest != 0xff) {  // -1 often stands for "none"
      changed[offset] = static_cast<char>(lowest & (lowest - 1U));
    }
  }
  return changed;
}

bool has_same_values(ElementType type, std::string_view a, std::string_view b) {
  if (!is_float(type)) return a == b;
  const ElementFormat format = format_of(type);
  bool is_same = true;
  for_each_difference(format.bytes, a, b, [&](std::size_t offset) {
    return is_same = float_at(format, a, offset) == 0 && float_at(format, b, offset) == 0;
  });
  return is_same;
}

std::string poison_overwritten(ElementType type, const ProbeRuns& runs, bool spares_zeros, char poison) {
  const ElementFormat format = format_of(type);
  const bool takes_any_value = is_float(type);
  if (takes_any_value && !spares_zeros && runs.result == runs.nudged_result && runs.start != runs.nudged_start) {
    return std::string(runs.start.size(),
                       poison);  // NOLINT(modernize-return-braced-init-list): that would be two bytes
  }
  std::string poisoned;
  for_each_difference(format.bytes, runs.start, runs.nudged_start, [&](std::size_t offset) {
    if (!is_same_at(offset, format.bytes, runs.result, runs.nudged_result)) return true;  // it is read, or not written
    if (spares_zeros && takes_any_value && float_at(format, runs.start, offset) == 0) return true;
    if (poisoned.empty()) poisoned = runs.start;
    std::memset(&poisoned[offset], takes_any_value ? poison : runs.nudged_start[offset], format.bytes);
    return true;
  });
  return poisoned;
}

bool has_added_alike(ElementType type, const ProbeRuns& runs, double typical) {
  if (!is_float(type)) return false;
  const ElementFormat format = format_of(type);
  bool is_alike = true;
  for_each_difference(format.bytes, runs.start, runs.nudged_start, [&](std::size_t offset) {
    const auto at = [&](std::string_view bytes) { return float_at(format, bytes, offset); };
    const double sum = at(runs.nudged_start) + (at(runs.result) - at(runs.start));
    return is_alike = are_close(at(runs.nudged_result), sum, format, {}, typical);
  });
  return is_alike;
}

bool only_lacks_results(ElementType type, std::string_view start, std::string_view actual, std::string_view other,
                        const Tolerance& tolerance, double typical) {
  const ElementFormat format = format_of(type);
  const bool has_floats = is_float(type);
  bool only_lacks = true;
  for_each_difference(format.bytes, actual, other, [&](std::size_t offset) {
    if (is_same_at(offset, format.bytes, actual, start)) return true;
    const double own = has_floats ? float_at(format, actual, offset) : 0;
    return only_lacks = has_floats && (std::isnan(own) ||
                                       are_close(own, float_at(format, other, offset), format, tolerance, typical));
  });
  return only_lacks;
}

bool has_same_writes(ElementType type, std::string_view start, std::string_view after, std::string_view after_other) {
  const std::size_t element = format_of(type).bytes;
  bool is_same = true;
  for_each_difference(element, after, after_other,
                      [&](std::size_t offset) { return is_same = is_same_at(offset, element, start, after); });
  return is_same;
}

}  // namespace hipjit
