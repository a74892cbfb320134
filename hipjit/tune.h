// What Program::tune() takes and gives.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hipjit/detail.h"
#include "hipjit/memory_range.h"
#include "hipjit/stream.h"

namespace hipjit {

// One parameter, named as a macro would be, and the values to try. The candidates are all their combinations.
struct TuneAxis {
  std::string name;
  std::vector<int> values;
};

// A value for each axis.
class HIPJIT_API Choice {
 public:
  // Throws kInvalidArgument for an unknown axis.
  [[nodiscard]] int operator[](std::string_view axis) const;
  // Such as {"-Dtile=16", "-Dunroll=4"}, in the order of the axes.
  [[nodiscard]] std::vector<std::string> macros() const;

  friend bool operator==(const Choice&, const Choice&) = default;

 private:
  friend struct detail::Access;
  explicit Choice(std::vector<std::pair<std::string, int>> values) : state_(std::move(values)) {}

  std::vector<std::pair<std::string, int>> state_;
};

// Queues one run of a candidate on the stream. It is called many times, on the thread that called tune(), and the
// stream may be one that is being captured.
using Trial = std::function<void(const Stream&)>;

// Each field is a number of candidates. New fields are only added at the end.
struct TuneProgress {
  std::size_t total = 0;  // the space's, or the budget if that is less
  std::size_t prepared = 0;
  std::size_t timed = 0;
  std::size_t ruled_out = 0;
};

// A stored choice serves only if it was made with as much care: with a check or a reference if there is one here, and
// with this budget or more. New fields are only added at the end.
struct TuneOptions {
  // The most candidates to try, not counting those that give an empty Trial. A larger space is searched.
  std::size_t budget = 1024;
  // Once this time has passed and some candidate has been timed, no more are prepared.
  std::optional<std::chrono::milliseconds> time_limit{};
  std::uint64_t seed = 0;  // decides the sample with which the search begins
  // Called when a candidate has run once on the caller's data. False rules it out.
  std::function<bool(const Choice&)> check{};
  // Queues what restores data that hipjit cannot: before each run, outside its time, and once more at the end.
  std::function<void(const Stream&)> reset{};
  // Called after each step: on any thread, but on one at a time.
  std::function<void(const TuneProgress&)> on_progress{};
  // What trials write, other than Buffers. It is restored, and compared.
  std::vector<MemoryRange> outputs{};
  // What trials may write, and is neither restored nor compared.
  std::vector<MemoryRange> scratch{};
  // A value for each axis. It is tried first, and it is the result where tuning is off and nothing is stored.
  std::map<std::string, int> start{};
  // Does what a candidate should. One whose outputs differ is ruled out.
  Trial reference{};
  // Floats agree if they differ by at most atol + rtol * |expected|. The defaults suit their type and their size.
  std::optional<double> rtol{};
  std::optional<double> atol{};
  // Empties the device's cache before each timed run. Such a choice is stored apart.
  bool cold_cache = false;
};

}  // namespace hipjit
