#include "hipjit/artifact/choice.h"

#include "hipjit/base/archive.h"
#include "hipjit/error.h"

namespace hipjit {

// Never change these three. The method follows the choice, and a new field goes after that, where a reader ignores it.
void fields(auto& archive, TimedCandidate& c) { archive(c.values, c.nanoseconds); }
void fields(auto& archive, StoredChoice& c) {
  archive(c.id, c.device, c.axes, c.best, c.runner_up, c.slowest, c.candidates, c.timed, c.ruled_out, c.tuned_at);
}
void fields(auto& archive, ChoiceMethod& m) {
  archive(m.space, m.was_checked, m.tried, m.is_exhaustive, m.time_limit, m.is_withdrawn);
}

void put_choice(const StoredChoice& choice, Entry& entry) {
  entry.code = serialize(choice) + (choice.method ? serialize(*choice.method) : "");
  if (!is_choice(entry)) entry.optional_fields.push_back({.number = kChoiceField, .bytes = {}});
}

StoredChoice choice_in(const Entry& entry) {
  StoredChoice choice;
  InputArchive archive(entry.code);
  archive(choice);
  if (entry.code.size() > serialize(choice).size()) archive(choice.method.emplace());
  for (const TimedCandidate& each : {choice.best, choice.runner_up.value_or(choice.best), choice.slowest}) {
    if (each.values.size() != choice.axes.size()) throw Error(ErrorCode::kIo, "a stored choice is malformed");
  }
  return choice;
}

std::optional<std::string> why_not_enough(const Entry& choice, const ChoiceDemand& demand) try {
  const StoredChoice stored = choice_in(choice);
  if (!stored.method && !demand.can_tune) return std::nullopt;
  const std::uint64_t seen = stored.timed + stored.ruled_out;
  // hipjit 1.1 did not store its time limit either.
  const ChoiceMethod method = stored.method.value_or(
      ChoiceMethod{.space = {}, .tried = seen, .is_exhaustive = seen >= stored.candidates, .time_limit = UINT64_MAX});
  if (method.is_withdrawn) return "the stored choice was removed";
  if (demand.needs_check && !method.was_checked) return "the stored choice was made with no check";
  const bool had_as_long = demand.time_limit && method.time_limit >= demand.time_limit;
  if (method.is_exhaustive || method.tried >= demand.budget || had_as_long) return std::nullopt;
  return cat("the stored choice is the best of ", method.tried, " candidates, and the budget is ", demand.budget);
} catch (const Error& error) {
  return error.what();
}

Digest space_index(const Digest& space) { return Hasher().add("space").add(space).finish(); }

std::string describe_candidate(const Strings& axes, const std::vector<int>& values) {
  Strings settings;
  for (std::size_t i = 0; i < axes.size(); ++i) settings.push_back(cat(axes[i], "=", values[i]));
  return join(settings, " ");
}

}  // namespace hipjit
