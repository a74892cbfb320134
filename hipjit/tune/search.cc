#include "hipjit/tune/search.h"

#include "hipjit/base/interruption.h"
#include "hipjit/base/parallel.h"
#include "hipjit/tune/device_lease.h"
#include "hipjit/tune/output_check.h"
#include "hipjit/tune/strategy.h"

namespace hipjit {
namespace {

using namespace std::chrono_literals;

// The first timing is rough. It drops only what is this much slower than the best of its group so far.
constexpr int kClearlySlower = 2;
constexpr std::chrono::nanoseconds kLaunchNoise = 20us;
constexpr std::size_t kMostContenders = 32;
// All candidates' rough graphs are of one length, so that what a graph itself costs counts alike.
constexpr std::int64_t kRoughRuns = 8;
// A device that has been idle has lowered its clock.
constexpr auto kWarmUp = 10ms;

// The contenders take turns, so that a drift in speed reaches them alike.
struct Round {
  int samples;
  double keeps_within;  // times the best median
};
constexpr std::array<Round, 3> kRounds{
    {{.samples = 3, .keeps_within = 1.25}, {.samples = 4, .keeps_within = 1.08}, {.samples = 10, .keeps_within = 1}}};

class Search : public CandidateTrials {
 public:
  Search(Engine& engine, const TuneJob& job, Candidates::SourceSink note_source)
      : engine_(engine),
        job_(job),
        options_(job.options),
        stream_(job.device),
        candidates_(engine, job, stream_, std::move(note_source)) {}

  SearchResult run(std::vector<std::size_t> first) {
    SearchExtent extent;
    restoring_data([&] {
      SearchPlan plan{.budget = options_.budget, .seed = options_.seed, .first = std::move(first)};
      if (options_.time_limit) plan.wave_size = std::size_t{2} * engine_.config.jobs;
      extent = explore(job_.space, plan, *this);
      // Each is alone this time, with all of the memory.
      for (const std::size_t number : candidates_.take_retries()) {
        prepare({number});
        time_wave();
      }
      if (!timed_.empty()) time_closely(contenders_[check_.choose_group(job_.id, engine_.log)]);
    });
    return result(extent);
  }

  Recheck recheck(const std::vector<std::size_t>& numbers) {
    Recheck found = Recheck::kCannotRun;
    restoring_data([&] {
      prepare(numbers);
      const DeviceLease lease(job_.device, engine_.folder, engine_.log);
      // With the lease, no capture is another tuning's.
      if (detail::DeviceState::of(job_.device).is_being_captured()) return;
      job_.device.synchronize();
      for (Candidate& each : wave_) take_turn(each, [&] { run_first(each); });
      bool changes = false;
      for (Candidate& each : wave_)
        take_turn(each, [&] { changes |= !check_.run(each.trial, each.footprint).empty(); });
      found = changes ? Recheck::kChanged : Recheck::kUnchanged;
    });
    return found;
  }

  std::size_t prepare(const std::vector<std::size_t>& numbers) override {
    const std::size_t before = wave_.size();
    for (const std::size_t number : numbers)
      wave_.push_back({.number = number, .code = CodeWatch(engine_.config.record)});
    std::vector<char> counts(numbers.size());
    run_in_parallel(numbers.size(), engine_.config.jobs,
                    [&](std::size_t i) { counts[i] = candidates_.prepare(wave_[before + i]) ? 1 : 0; });
    const std::size_t tried_before = tried_.size();
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (counts[i] != 0) tried_.push_back(numbers[i]);
    }
    std::erase_if(wave_, [](const Candidate& candidate) { return !candidate.trial; });
    return tried_.size() - tried_before;
  }

  void time_wave() override {
    if (wave_.empty()) return;
    const DeviceLease lease(job_.device, engine_.folder, engine_.log);
    job_.device.synchronize();
    // The first run pays for loading the code, and shows which memory the candidates share.
    for (Candidate& each : wave_) take_turn(each, [&] { run_first(each); });
    for (Candidate& each : wave_) {
      if (check_.needs_probing()) take_turn(each, [&] { check_.probe(each.trial, each.footprint); });
    }
    if (options_.reference && !expected_) run_reference();
    is_warm_ = false;
    for (Candidate& each : std::exchange(wave_, {})) {
      std::optional<Outputs> outputs;
      take_turn(each, [&] { outputs = check_and_time(each); });
      if (!each.trial) continue;
      each.group = check_.join_group(candidates_.describe(each.number), std::move(outputs.value()), job_.is_judged());
      timed_[each.number] = {.time = each.time, .group = each.group};
      candidates_.tally.count(&TuneProgress::timed);
      std::vector<Candidate>& group = contenders_[each.group];
      group.push_back(std::move(each));
      keep_within(group, kClearlySlower, kLaunchNoise);
    }
    data_.drop_copies();
    refuse_idle_reference();
  }

  [[nodiscard]] std::vector<Result> results() const override {
    const std::vector<std::size_t> leading = check_.leading_groups();
    std::vector<Result> all;
    for (const std::size_t number : tried_) {
      const auto found = timed_.find(number);
      const bool seems_right = found != timed_.end() && is_among(found->second.group, leading);
      all.push_back({.candidate = number, .time = seems_right ? std::optional(found->second.time) : std::nullopt});
    }
    return all;
  }

  [[nodiscard]] bool is_out_of_time() const override {
    // Not in nanoseconds, in which a very long limit would overflow.
    const auto spent = std::chrono::floor<std::chrono::milliseconds>(Clock::now() - start_);
    return options_.time_limit && !timed_.empty() && spent >= *options_.time_limit;
  }

 private:
  struct Timing {
    std::chrono::nanoseconds time;
    std::size_t group;
  };

  void restoring_data(const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      try {
        data_.finish();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
      }
      throw;
    }
    data_.finish();
  }

  void take_turn(Candidate& candidate, const std::function<void()>& work) {
    InterruptionScope::check();
    if (candidate.trial) candidates_.attempt(candidate, [&] { data_.take_turn(candidate.footprint, work); });
  }

  void run_first(Candidate& candidate) {
    if (candidate.code.handed_out) data_.refuse_unseen_launches_of(*candidate.code.handed_out, candidate.footprint);
    data_.start_afresh();
    data_.run(candidate.trial, stream_);
    if (candidate.footprint.writes_unknown_memory && !options_.check) {
      engine_.log.warn_once(
          cat("unchecked ", job_.id),
          cat("tuning ", quote(job_.id),
              ": results in memory of unknown extent are not compared, so a wrong candidate could win; give a check"));
    }
  }

  // hipjit cannot see all that the reference writes, so all that any candidate writes is saved. What else it is seen to
  // write, such as an input that it changes in place, is restored and not compared.
  void run_reference() {
    Footprint all;
    for (const Candidate& candidate : wave_) {
      for (const RegionPtr& region : candidate.footprint.regions) {
        if (candidate.trial && !is_among(region, all.regions)) all.regions.push_back(region);
      }
    }
    if (std::ranges::none_of(wave_, [](const Candidate& each) { return each.trial != nullptr; })) return;
    data_.take_turn(all, [&] {
      const Footprint compared{.regions = all.regions};  // the reference's runs add to `all`
      // A reference may overwrite what the candidates read, such as a solver's first guess. Poison there would
      // fail right candidates. But it is how one that adds, where it should overwrite, is found.
      Footprint probed = compared;
      std::erase_if(probed.regions, [](const RegionPtr& region) {
        return is_float(region->memory.range.type) && region->is_read.value_or(false) && region->poisoned.empty() &&
               !region->is_added_to;
      });
      check_.probe(options_.reference, probed);
      expected_ = check_.run(options_.reference, compared);
    });
    for (const ChangedRegion& each : *expected_) each.region->is_shared = true;
  }

  // A reference that changes nothing may be right, as on converged data, but only if most candidates do likewise.
  void refuse_idle_reference() const {
    if (changing_unlike_reference_.empty() || changing_unlike_reference_.size() < timed_.size()) return;
    throw_invalid(cat("cannot tune ", quote(job_.id), ": the reference changes none of the memory that ",
                      candidates_.describe(changing_unlike_reference_[0]),
                      " changes; it must store its result where the candidates do, and the inputs must be real"));
  }

  Outputs check_and_time(Candidate& candidate) {
    Outputs outputs = check_.run(candidate.trial, candidate.footprint);
    if (expected_ && expected_->empty() && !outputs.empty()) changing_unlike_reference_.push_back(candidate.number);
    if (const auto difference = expected_ ? check_.difference(outputs, *expected_) : std::nullopt) {
      candidates_.rule_out(candidate, "it differs from the reference: " + *difference);
    } else if (options_.check && !options_.check(candidates_.choice_of(candidate.number))) {
      candidates_.rule_out(candidate, "it failed the check");
    }
    if (!candidate.trial) return {};
    job_.device.synchronize();  // the check may have queued work
    if (!std::exchange(is_warm_, true)) warm_up(candidate);
    candidate.time = sample(candidate, 1);
    // One sample may have been disturbed, but not by this much.
    if (fastest_ && candidate.time > 10 * *fastest_ + 10ms) return outputs;
    if (timer_.is_worth_replaying(candidate.time)) {
      candidate.replay =
          timer_.capture(candidate.trial, candidate.footprint, std::min(timer_.runs_in_sample(0ns), kRoughRuns));
    }
    candidate.time = std::min(candidate.time, sample(candidate, 1));
    candidate.replay.reset();
    fastest_ = std::min(fastest_.value_or(candidate.time), candidate.time);
    return outputs;
  }

  void time_closely(std::vector<Candidate>& contenders) {
    chosen_group_ = contenders[0].group;
    const DeviceLease lease(job_.device, engine_.folder, engine_.log);
    const std::int64_t runs = timer_.runs_in_sample(contenders[0].time);
    // All or none are replayed, so that they are timed alike.
    bool replays = contenders.size() > 1 && timer_.is_worth_replaying(contenders[0].time);
    for (Candidate& each : contenders) {
      if (replays) take_turn(each, [&] { each.replay = timer_.capture(each.trial, each.footprint, runs); });
      replays &= each.replay || !each.trial;
    }
    for (Candidate& each : contenders) {
      if (!replays) each.replay.reset();
    }
    take_turn(contenders[0], [&] { warm_up(contenders[0]); });
    for (const Round& round : kRounds) {
      for (int i = 0; i < round.samples; ++i) {
        for (Candidate& each : contenders) take_turn(each, [&] { each.samples.push_back(sample(each, runs)); });
      }
      std::erase_if(contenders, [](const Candidate& each) { return !each.trial; });
      for (Candidate& each : contenders) {
        std::ranges::sort(each.samples);
        each.time = timed_.at(each.number).time = each.samples[each.samples.size() / 2];
      }
      keep_within(contenders, round.keeps_within, 0ns);
      if (contenders.size() <= 1) return;
    }
  }

  std::chrono::nanoseconds sample(const Candidate& candidate, std::int64_t runs) {
    return candidate.replay ? timer_.time_replay(*candidate.replay)
                            : timer_.time_directly(candidate.trial, candidate.footprint, runs);
  }

  void warm_up(const Candidate& candidate) {
    for (const auto end = Clock::now() + kWarmUp; Clock::now() < end;) sample(candidate, 1);
  }

  // Sorts the contenders, the fastest first, and drops the slow ones.
  static void keep_within(std::vector<Candidate>& contenders, double factor, std::chrono::nanoseconds margin) {
    std::ranges::stable_sort(contenders, {}, &Candidate::time);
    while (contenders.size() > 1 &&
           (contenders.size() > kMostContenders || contenders.back().time > contenders[0].time * factor + margin)) {
      contenders.pop_back();
    }
  }

  SearchResult result(const SearchExtent& extent) {
    if (contenders_[chosen_group_].empty()) candidates_.tally.throw_all_ruled_out();
    Candidate& winner = contenders_[chosen_group_][0];
    const auto timed = [&](std::size_t number) {
      return TimedCandidate{.values = job_.space.values_of(number),
                            .nanoseconds = static_cast<std::uint64_t>(timed_.at(number).time.count())};
    };
    std::vector<TimedCandidate> others;
    for (const auto& [number, timing] : timed_) {
      if (timing.group == chosen_group_ && number != winner.number) others.push_back(timed(number));
    }
    std::ranges::stable_sort(others, {}, &TimedCandidate::nanoseconds);
    ChoiceMethod method{
        .space = {}, .was_checked = job_.is_judged(), .tried = extent.tried, .is_exhaustive = extent.is_exhaustive};
    if (!extent.is_exhaustive && extent.tried < options_.budget) method.time_limit = job_.time_limit();
    const TuneProgress progress = candidates_.tally.progress();
    const std::size_t disagreeing = timed_.size() - others.size() - 1;
    candidates_.add_requests_of_others(winner.code);
    std::uint64_t output_bytes = 0;
    for (const RegionPtr& region : winner.footprint.regions) {
      if (is_output(region)) output_bytes += region->memory.range.bytes;
    }
    const bool may_check_other_memory = options_.check && (winner.footprint.writes_unknown_memory ||
                                                           !std::ranges::all_of(winner.footprint.regions, is_output));
    return {.choice = {.id = std::string(job_.id),
                       .device = job_.device.name(),
                       .axes = job_.space.names(),
                       .best = timed(winner.number),
                       .runner_up = others.empty() ? std::nullopt : std::optional(others.front()),
                       .slowest = others.empty() ? timed(winner.number) : others.back(),
                       .candidates = job_.space.size(),
                       .timed = progress.timed - disagreeing,
                       .ruled_out = progress.ruled_out + disagreeing,
                       .tuned_at = std::chrono::system_clock::now().time_since_epoch() / 1us,
                       .method = method},
            .winners_requests = std::move(winner.code.deferred.outcomes),
            .why_incomplete = candidates_.why_incomplete(),
            .is_unchecked = output_bytes > 0 && !may_check_other_memory && check_.writes_nothing(chosen_group_),
            .output_bytes = output_bytes};
  }

  Engine& engine_;
  const TuneJob& job_;
  const TuneOptions& options_;
  const Clock::time_point start_ = Clock::now();
  const Stream stream_;
  Candidates candidates_;
  TrialData data_{job_.id, stream_, options_};
  OutputCheck check_{data_, stream_, options_};
  TrialTimer timer_{data_, stream_, options_};

  std::vector<Candidate> wave_;
  bool is_warm_ = false;
  std::optional<Outputs> expected_;                     // the reference's
  std::vector<std::size_t> changing_unlike_reference_;  // where it changes nothing
  std::vector<std::size_t> tried_;
  std::map<std::size_t, Timing> timed_;
  std::optional<std::chrono::nanoseconds> fastest_;
  std::map<std::size_t, std::vector<Candidate>> contenders_;  // of each group, the fastest first
  std::size_t chosen_group_ = 0;
};

}  // namespace

SearchResult search(Engine& engine, const TuneJob& job, std::vector<std::size_t> first,
                    Candidates::SourceSink note_source) {
  return Search(engine, job, std::move(note_source)).run(std::move(first));
}

Recheck recheck_with(Engine& engine, const TuneJob& job, const std::vector<std::size_t>& numbers) {
  return Search(engine, job, [](const Provenance&) {}).recheck(numbers);
}

}  // namespace hipjit
