#include "hipjit/tune/tuner.h"

#include "hipjit/tune/choice_entry.h"
#include "hipjit/tune/device_lease.h"
#include "hipjit/tune/wait_notice.h"

namespace hipjit {
namespace {

// Programs often warm up on zeros. The number is bounded since some kernels, such as a clamp, may never change
// anything, and each recheck saves and reads the outputs.
int rechecks_for(const SearchResult& result) {
  constexpr std::uint64_t kMostRechecks = 256;
  constexpr std::uint64_t kMostBytes = std::uint64_t{4} << 30U;
  if (!result.is_unchecked) return 0;
  return static_cast<int>(std::clamp<std::uint64_t>(kMostBytes / result.output_bytes, 1, kMostRechecks));
}

class Tuner {
 public:
  Tuner(Engine& engine, const ProgramDefinition& program, const TuneJob& job, OwnChoices& of_program)
      : engine_(engine),
        program_(program),
        job_(job),
        of_program_(of_program),
        answer_{.request = request_for_choice(engine, program, job)} {}

  // Null if tuning is off, nothing is stored, and the job has a start.
  EntryPtr get(OwnChoices& of_jit) {
    const auto [own, rechecks] = of_program_.find(request_.query.program);
    if (own && is_careful_enough(*own, request_.query)) {
      if (rechecks == 0) return own;
      if (const Recheck found = recheck(*own); found != Recheck::kChanged) {
        is_provisional_ = found == Recheck::kCannotRun || !of_program_.use_recheck(own);
        if (!is_provisional_) warn_of_last_recheck(*own);
        return own;
      }
      of_program_.forget(own);
    }
    EntryPtr entry = engine_.config.tune == TuneMode::kAgain ? tune_again(of_jit) : find_or_tune();
    if (entry && engine_.recorder.is_on() && entry->is_cacheable) engine_.recorder.record_choice(*entry);
    return entry;
  }

  [[nodiscard]] bool is_provisional() const { return is_provisional_; }

 private:
  // For a choice that was made on data that no candidate changed. The winner may be a wrong candidate that does
  // nothing, so others run too.
  Recheck recheck(const Entry& own) {
    if (DeviceLease::is_held_by_this_thread()) return Recheck::kCannotRun;
    const StoredChoice stored = choice_in(own);
    const std::set numbers{number_of(stored.axes, stored.best), number_of(stored.axes, stored.slowest),
                           number_of(stored.axes, stored.runner_up.value_or(stored.best))};
    try {
      return recheck_with(engine_, job_, {numbers.begin(), numbers.end()});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;
      return Recheck::kCannotRun;  // as while a graph is being captured
    }
  }

  void warn_of_last_recheck(const Entry& own) const {
    const StoredChoice stored = choice_in(own);
    engine_.log.write(LogLevel::kWarn, cat(quote(job_.id), " has still changed no output, so ",
                                           describe_candidate(stored.axes, stored.best.values),
                                           " stays chosen for this Program, unchecked"));
  }

  [[nodiscard]] std::size_t number_of(const Strings& axes, const TimedCandidate& candidate) const {
    std::map<std::string, int> values;
    for (std::size_t i = 0; i < axes.size(); ++i) values[axes[i]] = candidate.values[i];
    return job_.space.number_of(values);
  }

  EntryPtr find_or_tune() {
    std::optional<WaitNotice> notice;
    const auto before_waiting = [&] {
      find_compiler();
      refuse_inside_trial();
      notice.emplace(engine_.log, cat("waiting for another thread, process or machine that is tuning ", describe()));
    };
    const auto make = [&] {
      notice.reset();
      return tune();
    };
    engine_.get_or_make(answer_, {.may_make = engine_.config.tune != TuneMode::kOff,
                                  .longest_wait = kLongestTuning,
                                  .before_waiting = before_waiting,
                                  .make = make});
    if (!answer_.entry && job_.start) return nullptr;
    if (!answer_.entry) {
      throw Error(ErrorCode::kNotCached, cat(describe(), " is not tuned, and HIPJIT_TUNE is off: ", why_it_missed(),
                                             "; record it, or give a start"));
    }
    engine_.note_use(answer_);
    return answer_.entry;
  }

  EntryPtr tune_again(OwnChoices& of_jit) {
    find_compiler();
    EntryPtr entry = of_jit.find(request_.query.program).choice;
    if (entry && answers(*entry, request_.query, engine_.digests)) return entry;
    refuse_inside_trial();
    entry = tune();
    if (!entry->is_cacheable) return entry;
    engine_.replace(entry, request_.query);  // an older choice has another key if its winner read other files
    of_jit.keep({.choice = entry});
    return entry;
  }

  // Inside a Trial this thread holds the device's lease. Tuning there would wait for that lease, or for another thread
  // that waits for it.
  void refuse_inside_trial() const {
    if (!DeviceLease::is_held_by_this_thread()) return;
    throw_invalid(cat("cannot tune ", describe(), " inside a Trial; tune it before, or while preparing"));
  }

  EntryPtr tune() {
    if (engine_.log.shows(LogLevel::kInfo))
      engine_.log.write(LogLevel::kInfo, cat("tuning ", describe(), ": ", why_it_missed()));
    const auto start = Clock::now();
    const Digest space = space_key(engine_, program_, job_);
    ChoiceDependencies dependencies(engine_, program_, request_);
    SearchResult result =
        search(engine_, job_, first_candidates(space), [&](const Provenance& from) { dependencies.add(from); });
    result.choice.method.value().space = space;
    const auto time = std::chrono::ceil<std::chrono::microseconds>(Clock::now() - start);
    const std::string best = describe_candidate(result.choice.axes, result.choice.best.values);
    engine_.log.trace(
        {.category = "tune", .name = std::string(job_.id), .start = start, .details = {{"choice", best}}});
    engine_.log.write(LogLevel::kInfo, cat("tuned ", describe(), " in ", time.count() / 1000, " ms: ", best));
    for (const Outcome& outcome : result.winners_requests) engine_.recorder.record(outcome);
    const std::shared_ptr<Entry> entry = make_choice_entry(request_, result.choice, dependencies.all(), time);
    if (result.is_unchecked) {
      entry->is_cacheable = false;
      engine_.log.warn_once(cat("unchanged ", entry->program.hex()),
                            cat("the choice for ", quote(job_.id),
                                " is not stored: no candidate changed its outputs, so none could be found wrong; tune "
                                "on real inputs, or list what is not meant to change in scratch"));
    } else if (const auto& cause = result.why_incomplete ? result.why_incomplete : dependencies.why_unknown) {
      entry->is_cacheable = false;
      engine_.log.warn_once(entry->program.hex(), cat(quote(job_.id), " is tuned again for each Program: ", *cause));
    }
    if (!entry->is_cacheable || !answers(*entry, request_.query, engine_.digests))
      of_program_.keep({.choice = entry, .rechecks = rechecks_for(result)});
    is_provisional_ = result.is_unchecked;
    return entry;
  }

  // The application's start, and then what has won in this space under other ids, the latest first.
  std::vector<std::size_t> first_candidates(const Digest& space) {
    constexpr std::size_t kMostStored = 4;
    std::vector<std::size_t> first;
    engine_.visit_index(space_index(space), [&](const Entry& entry) {
      const StoredChoice stored = choice_in(entry);
      const std::size_t number = number_of(stored.axes, stored.best);
      if (first.size() < kMostStored && !is_among(number, first)) first.push_back(number);
    });
    if (job_.start) first.insert(first.begin(), *job_.start);
    return first;
  }

  void find_compiler() {
    use_compiler(engine_.compilers.try_find(vendor_of(job_.device.target().name())), request_.query);
  }

  std::string why_it_missed() {
    if (engine_.config.tune == TuneMode::kAgain) return "HIPJIT_TUNE is again";
    const Explanation explanation = engine_.explain_miss(request_);
    return explanation.key.empty() ? "no choice is stored for this id, space, program and model of device"
                                   : join(explanation.reasons, "; ");
  }

  [[nodiscard]] std::string describe() const {
    return cat(quote(job_.id), " of ", request_.source->display_name(), " on ", job_.device.name());
  }

  Engine& engine_;
  const ProgramDefinition& program_;
  const TuneJob& job_;
  OwnChoices& of_program_;
  Answer answer_;
  Request& request_ = answer_.request;
  bool is_provisional_ = false;
};

// A pack must have the start's code too, for the ids that were not recorded.
void record_start(Engine& engine, const TuneJob& job, const Choice& start) try {
  job.prepare(start);
} catch (const Error& error) {
  engine.log.write(LogLevel::kInfo, cat("the start of ", quote(job.id), " is not recorded: ", error.what()));
}

}  // namespace

Chosen choose(Engine& engine, const ProgramDefinition& program, const TuneJob& job, OwnChoices& of_jit,
              OwnChoices& of_program) {
  Tuner tuner(engine, program, job, of_program);
  const EntryPtr entry = tuner.get(of_jit);
  const auto start = [&] { return job.space.choice_of(job.space.names(), job.space.values_of(job.start.value())); };
  if (!entry) return {.choice = start()};
  if (job.start && engine.recorder.is_on()) record_start(engine, job, start());
  const StoredChoice stored = choice_in(*entry);
  return {.choice = job.space.choice_of(stored.axes, stored.best.values), .is_provisional = tuner.is_provisional()};
}

}  // namespace hipjit
