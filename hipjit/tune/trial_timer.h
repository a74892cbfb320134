// Times one candidate's runs on the device, with as little as possible of what launching them costs the host.
#pragma once

#include "hipjit/graph.h"
#include "hipjit/tune/trial_data.h"

namespace hipjit {

// Runs of one candidate, as a graph.
struct Replay {
  GraphExec graph;
  std::int64_t runs;
  std::vector<RegionPtr> restored_before;  // what the graph does not restore itself
  std::chrono::nanoseconds restoring{};    // of each run's time, what restoring its data takes
};

// Its functions are for a candidate's turn. Each gives the time of one run.
class TrialTimer {
 public:
  // The arguments must outlive it.
  TrialTimer(TrialData& data, const Stream& stream, const TuneOptions& options);

  // How many runs of this length make a sample that hides the cost of the events.
  [[nodiscard]] std::int64_t runs_in_sample(std::chrono::nanoseconds run) const;
  // Whether the launch is a noticeable part of such a run.
  [[nodiscard]] bool is_worth_replaying(std::chrono::nanoseconds run) const;

  // It makes a single run if the data must be restored between two.
  std::chrono::nanoseconds time_directly(const Trial& trial, const Footprint& footprint, std::int64_t runs);
  // Empty, now and later, if the trial cannot be captured.
  std::optional<Replay> capture(const Trial& trial, Footprint& footprint, std::int64_t runs);
  std::chrono::nanoseconds time_replay(const Replay& replay);

 private:
  void before_sample();
  [[nodiscard]] bool takes_single_runs() const { return options_.reset || options_.cold_cache; }
  const Stream& capture_stream();
  std::chrono::nanoseconds time_graph(const GraphExec& graph, std::int64_t runs);

  TrialData& data_;
  const Stream& stream_;
  const TuneOptions& options_;
  const bool is_host_;
  std::shared_ptr<const detail::Resource> capture_stream_owner_;
  std::optional<Stream> capture_stream_;
  std::optional<Buffer<std::uint32_t>> cache_filler_;
};

}  // namespace hipjit
