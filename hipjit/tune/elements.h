// Comparing and disturbing the contents of an array, by its type.
#pragma once

#include <array>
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

// An array before and after two runs of one trial.
struct ProbeRuns {
  std::string_view start;
  std::string_view result;
  std::string_view nudged_start;
  std::string_view nudged_result;
};
// A float that is made of one of these bytes is finite and positive, whatever its width. With 32 bits, they give about
// 0.75, 3 and 51,000.
inline constexpr std::array<char, 3> kPoisons{0x3f, 0x40, 0x47};
// The start, with a wrong value in each element that the runs overwrite. Empty if there is none.
std::string poison_overwritten(ElementType type, const ProbeRuns& runs, bool spares_zeros, char poison);

// Whether both runs have added the same amounts to the floats in which their starts differ.
bool has_added_alike(ElementType type, const ProbeRuns& runs, double typical);

// Whether `actual` differs from `other` only where it is as at the start, or is NaN.
bool only_lacks_results(ElementType type, std::string_view start, std::string_view actual, std::string_view other,
                        const Tolerance& tolerance, double typical);

// Whether each element that one run has changed from `start` is the same after another.
bool has_same_writes(ElementType type, std::string_view start, std::string_view after, std::string_view after_other);

}  // namespace hipjit
