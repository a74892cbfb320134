#pragma once

#include "hipjit/tune/space.h"

namespace hipjit {

// The arguments of Program::tune().
struct TuneJob {
  const Device& device;
  std::string_view id;
  const SearchSpace& space;
  const std::function<Trial(const Choice&)>& prepare;
  const TuneOptions& options;
  std::optional<std::size_t> start;  // the number of options.start

  // Whether the application says which results are right.
  [[nodiscard]] bool is_judged() const { return options.check || options.reference; }
  // In milliseconds.
  [[nodiscard]] std::optional<std::uint64_t> time_limit() const {
    if (!options.time_limit) return std::nullopt;
    return static_cast<std::uint64_t>(std::max<std::int64_t>(options.time_limit->count(), 0));
  }
};

}  // namespace hipjit
