#include "hipjit/tune/candidates.h"

#include "hipjit/compile/diagnostics/diagnostics.h"

namespace hipjit {
namespace {

// A compiler's driver reports the end of its own child as it does an error in the source.
bool may_pass(const CompileError& error) {
  constexpr std::array kSigns{"out of memory",           "memory exhausted",
                              "Cannot allocate memory",  "signal terminated program",
                              "No space left on device", "unable to execute command"};
  return error.code() != ErrorCode::kCompileFailed ||
         std::ranges::any_of(kSigns, [&](const char* sign) { return contains(error.log(), sign); });
}

}  // namespace

bool Candidates::prepare(Candidate& candidate) {
  const bool has_returned = attempt(candidate, [&] { candidate.trial = job_.prepare(choice_of(candidate.number)); });
  if (!has_returned) return true;
  if (!candidate.trial) {
    rule_out(candidate, "it has no launch: its Trial is empty, or None");
    return false;
  }
  tally.count(&TuneProgress::prepared);
  return true;
}

bool Candidates::attempt(Candidate& candidate, const std::function<void()>& work) {
  const std::size_t deferred_before = candidate.code.deferred.outcomes.size();
  const bool has_returned = attempt_watched(candidate, work);
  const Lock lock(mutex_);
  for (const Outcome& each : std::span(candidate.code.deferred.outcomes).subspan(deferred_before)) {
    requests_.emplace(each.program.entry->key, each);
  }
  for (const Provenance& source : std::exchange(candidate.code.sources, {})) note_source_(source);
  return has_returned;
}

bool Candidates::attempt_watched(Candidate& candidate, const std::function<void()>& work) {
  try {
    candidate.code.watch(work);
    return true;
  } catch (const CompileError& error) {
    const std::string reason = error.log().empty() ? error.what() : "it does not compile: " + first_error(error.log());
    may_pass(error) ? retry_or_rule_out(candidate, reason) : rule_out(candidate, reason);
  } catch (const std::bad_alloc&) {
    retry_or_rule_out(candidate, "the host is out of memory");
  } catch (const Error& error) {
    if (!is_among(error.code(), std::array{ErrorCode::kLimitExceeded, ErrorCode::kOutOfMemory, ErrorCode::kDriver}))
      throw;
    if (error.code() == ErrorCode::kDriver) require_sound_device(candidate, error);
    error.code() == ErrorCode::kOutOfMemory ? retry_or_rule_out(candidate, error.what())
                                            : rule_out(candidate, error.what());
  }
  return false;
}

// After a fault in a kernel, a GPU refuses all work.
void Candidates::require_sound_device(const Candidate& candidate, const Error& error) const try {
  stream_.synchronize();
} catch (const Error&) {
  throw Error(error.code(), cat("cannot tune ", quote(job_.id), ": the device failed at ", describe(candidate.number),
                                ": ", error.what()));
}

void Candidates::rule_out(Candidate& candidate, const std::string& reason) {
  candidate.trial = nullptr;
  tally.rule_out(describe(candidate.number), reason);
}

void Candidates::retry_or_rule_out(Candidate& candidate, const std::string& reason) {
  Lock lock(mutex_);
  const bool is_first = failed_once_.insert(candidate.number).second;
  if (is_first) retries_.push_back(candidate.number);
  if (!is_first)
    why_incomplete_ = cat(describe(candidate.number), " failed twice, for a reason that may pass: ", reason);
  lock.unlock();
  candidate.trial = nullptr;
  if (!is_first) rule_out(candidate, reason);
}

std::vector<std::size_t> Candidates::take_retries() {
  const Lock lock(mutex_);
  return std::exchange(retries_, {});
}

std::optional<std::string> Candidates::why_incomplete() const {
  const Lock lock(mutex_);
  if (retries_.empty()) return why_incomplete_;
  return cat(describe(retries_[0]), " failed late, for a reason that may pass");
}

// An application that keeps its kernels asks for each once, while it prepares whichever candidate comes first.
void Candidates::add_requests_of_others(CodeWatch& winner) {
  const Lock lock(mutex_);
  for (const Outcome& own : winner.deferred.outcomes) requests_.erase(own.program.entry->key);
  for (const Binary& binary : winner.used) {
    for (auto [each, end] = requests_.equal_range(entry_of(binary).key); each != end; ++each) {
      winner.deferred.outcomes.push_back(each->second);
    }
  }
}

}  // namespace hipjit
