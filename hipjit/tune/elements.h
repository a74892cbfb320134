// Comparing and disturbing the contents of an array, by its type.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "hipjit/memory_range.h"

namespace hipjit {

bool is_float(ElementType type);

// As in TuneOptions.
struct Tolerance {
  std::optional<double> relative{};
  std::optional<double> absolute{};
};

// The median magnitude of the floats that a run has written, which scales the default absolute tolerance.
double typical_magnitude(ElementType type, std::string_view before, std::string_view after);

// Such as "element 7 is 0, not 2.5". Empty if all agree. The two have one size.
std::optional<std::string> first_difference(ElementType type, std::string_view actual, std::string_view expected,
                                            const Tolerance& tolerance, double typical);

// Changes the elements so little that a kernel which reads them comes to no harm: a finite float in its last bit, and
// an integer towards zero.
std::string nudged(ElementType type, std::string_view bytes);

// `start`, with a wrong value in each element that a run has put back after it was nudged. Empty if there is none.
std::string poison_rewritten(ElementType type, std::string_view start, std::string_view nudged_start,
                             std::string_view after);

// Whether each element that one run has changed from `start` is the same after another.
bool has_same_writes(ElementType type, std::string_view start, std::string_view after, std::string_view after_other);

}  // namespace hipjit
