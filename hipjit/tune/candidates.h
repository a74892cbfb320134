// Prepares candidates, and tells the failures that rule one out from those that end the tuning.
#pragma once

#include "hipjit/engine/engine.h"
#include "hipjit/tune/code_watch.h"
#include "hipjit/tune/job.h"
#include "hipjit/tune/tally.h"
#include "hipjit/tune/trial_timer.h"

namespace hipjit {

struct Candidate {
  std::size_t number;  // in the space
  CodeWatch code;
  Trial trial{};  // empty once it is ruled out
  Footprint footprint{};
  std::size_t group = 0;  // of those whose outputs agree
  std::chrono::nanoseconds time{};
  std::vector<std::chrono::nanoseconds> samples{};
  std::optional<Replay> replay{};
};

// Thread-safe, for different candidates.
class Candidates {
 public:
  using SourceSink = std::function<void(const Provenance&)>;

  // `note_source` hears of all that any candidate's code is made from, on one thread at a time.
  Candidates(Engine& engine, const TuneJob& job, const Stream& stream, SourceSink note_source)
      : tally(job.id, job.space.size(), job.options, engine.log),
        engine_(engine),
        job_(job),
        stream_(stream),
        note_source_(std::move(note_source)) {}

  // Returns whether it counts against the budget.
  bool prepare(Candidate& candidate);
  // False if `work` threw something that is the candidate's own fault, which rules it out. Any other exception passes.
  bool attempt(Candidate& candidate, const std::function<void()>& work);
  void rule_out(Candidate& candidate, const std::string& reason);

  // Those whose failure may pass, such as that of a compiler that was killed. Each is given once.
  std::vector<std::size_t> take_retries();
  // Set if one of those has failed again, so that the search has not seen all that it should have.
  [[nodiscard]] std::optional<std::string> why_incomplete() const;

  // Adds the requests for the winner's code that were made while another candidate was prepared.
  void add_requests_of_others(CodeWatch& winner);

  [[nodiscard]] Choice choice_of(std::size_t number) const {
    return job_.space.choice_of(axes_, job_.space.values_of(number));
  }
  [[nodiscard]] std::string describe(std::size_t number) const {
    return describe_candidate(axes_, job_.space.values_of(number));
  }

  Tally tally;

 private:
  bool attempt_watched(Candidate& candidate, const std::function<void()>& work);
  void retry_or_rule_out(Candidate& candidate, const std::string& reason);
  void require_sound_device(const Candidate& candidate, const Error& error) const;

  Engine& engine_;
  const TuneJob& job_;
  const Stream& stream_;
  const SourceSink note_source_;
  const Strings axes_ = job_.space.names();

  mutable Mutex mutex_;
  std::multimap<Digest, Outcome> requests_ HIPJIT_GUARDED_BY(mutex_);  // of all, by their entries' keys
  std::set<std::size_t> failed_once_ HIPJIT_GUARDED_BY(mutex_);
  std::vector<std::size_t> retries_ HIPJIT_GUARDED_BY(mutex_);
  std::optional<std::string> why_incomplete_ HIPJIT_GUARDED_BY(mutex_);
};

}  // namespace hipjit
