// Which candidates are tried, and in which order. It knows nothing of devices.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "hipjit/tune/space.h"

namespace hipjit {

// Candidates are known by their numbers in the space. They are tried in waves: several are prepared, and then timed.
class CandidateTrials {
 public:
  struct Result {
    std::size_t candidate;
    std::optional<std::chrono::nanoseconds> time;  // empty if it failed, or seems to be wrong
  };

  virtual ~CandidateTrials() = default;

  // Adds them to the wave. Returns how many count against the budget.
  virtual std::size_t prepare(const std::vector<std::size_t>& candidates) = 0;
  virtual void time_wave() = 0;
  // Of all that have counted.
  [[nodiscard]] virtual std::vector<Result> results() const = 0;
  [[nodiscard]] virtual bool is_out_of_time() const = 0;
};

struct SearchPlan {
  std::size_t budget;
  std::uint64_t seed = 0;
  std::vector<std::size_t> first{};  // these are tried before any other
  // Set if there is a time limit, which is looked at only between waves.
  std::optional<std::size_t> wave_size{};
};

struct SearchExtent {
  std::size_t tried = 0;
  bool is_exhaustive = false;
};

// Tries all candidates if the budget allows. Otherwise it tries a sample, and then whatever a model of the times so far
// finds most promising, among the neighbours of the best and elsewhere.
SearchExtent explore(const SearchSpace& space, const SearchPlan& plan, CandidateTrials& trials);

}  // namespace hipjit
