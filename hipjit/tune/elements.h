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

// About the median magnitude of the floats that a run has written, which scales the default absolute tolerance.
double typical_magnitude(ElementType type, std::string_view before, std::string_view after);

// Such as "element 7 is 0, not 2.5". Empty if all agree. The two have one size.
std::optional<std::string> first_difference(ElementType type, std::string_view actual, std::string_view expected,
                                            const Tolerance& tolerance, double typical);

// Changes the elements so little that a kernel which reads them comes to no harm: a finite float in its last bit, and
// an integer towards zero.
std::string nudged(ElementType type, std::string_view bytes);

// Whether the two differ in no more than the signs of zeros.
bool has_same_values(ElementType type, std::string_view a, std::string_view b);

// The floats, with each zero replaced by a number from 0.5 to 2. The numbers vary, and are the same in every call.
std::string with_zeros_filled(ElementType type, std::string_view bytes);

// An array before and after two runs of one trial.
struct ProbeRuns {
  std::string_view start;
  std::string_view result;
  std::string_view nudged_start;
  std::string_view nudged_result;
};
// A float of these bytes is finite, and far from 0 and from 1, whatever its width.
inline constexpr char kPoison = 0x47;
// The start, with a wrong value in each element that the runs overwrite. Empty if there is none.
std::string poison_overwritten(ElementType type, const ProbeRuns& runs, bool spares_zeros);

// Whether `actual` differs from `other` only where it is as at the start, or is NaN.
bool only_lacks_results(ElementType type, std::string_view start, std::string_view actual, std::string_view other,
                        const Tolerance& tolerance, double typical);

// Whether each element that one run has changed from `start` is the same after another.
bool has_same_writes(ElementType type, std::string_view start, std::string_view after, std::string_view after_other);

}  // namespace hipjit
