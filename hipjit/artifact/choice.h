// A tuning choice is stored as an entry, with this in place of the code. So every tier keeps it, and it is a hit on the
// same terms as code: docs/formats.md.
#pragma once

#include <optional>

#include "hipjit/artifact/entry.h"
#include "hipjit/base/text.h"

namespace hipjit {

struct TimedCandidate {
  std::vector<int> values;  // one for each axis
  std::uint64_t nanoseconds = 0;
};

// How a choice was made.
struct ChoiceMethod {
  Digest space;              // the same for all ids of one program, space and model of device
  bool was_checked = false;  // by the application's check, or against its reference
  std::uint64_t tried = 0;   // what counted against the budget
  bool is_exhaustive = false;
  std::optional<std::uint64_t> time_limit{};  // in milliseconds, if it ended the search
  bool is_withdrawn = false;                  // by `hipjit rm`; it serves no request
};

// What a request asks of a stored choice.
struct ChoiceDemand {
  bool needs_check = false;
  std::uint64_t budget = 0;
  std::optional<std::uint64_t> time_limit{};
  // hipjit 1.1 did not store whether it had a check. Where no new choice can be made, its choices serve all requests.
  bool can_tune = true;
};

struct StoredChoice {
  std::string id;
  std::string device;  // the vendor's name for it
  Strings axes;
  TimedCandidate best;
  std::optional<TimedCandidate> runner_up;
  TimedCandidate slowest;
  std::uint64_t candidates = 0;  // in the space
  std::uint64_t timed = 0;
  std::uint64_t ruled_out = 0;
  std::int64_t tuned_at = 0;             // in microseconds since 1970
  std::optional<ChoiceMethod> method{};  // hipjit 1.1 stored none
};

// Stores the choice in place of the entry's code, and marks the entry as a choice.
void put_choice(const StoredChoice& choice, Entry& entry);
// Throws kIo if it is malformed.
StoredChoice choice_in(const Entry& entry);

// Why a choice is not good enough for a request. Empty if it is.
std::optional<std::string> why_not_enough(const Entry& choice, const ChoiceDemand& demand);
// The index of the choices that were made in a space, under whichever id.
Digest space_index(const Digest& space);

// Such as "tile=16 unroll=4".
std::string describe_candidate(const Strings& axes, const std::vector<int>& values);

}  // namespace hipjit
