#include "hipjit/tune/trial_timer.h"

#include <unistd.h>

#include <algorithm>

#include "hipjit/base/interruption.h"
#include "hipjit/code/targets.h"
#include "hipjit/error.h"

namespace hipjit {
namespace {

using std::chrono::nanoseconds;

constexpr std::chrono::microseconds kShortestSample(250);
constexpr std::int64_t kMostRunsInSample = 64;
constexpr std::chrono::microseconds kLongestReplayed(500);
// The last level of an MI300's cache, which is the largest.
constexpr std::uint64_t kLargestCache = 256 << 20;

// A second run on what the first has left could do other work, or overrun a buffer that it appends to.
std::vector<RegionPtr> regions_to_restore(const Footprint& footprint) {
  std::vector<RegionPtr> regions;
  for (const RegionPtr& region : footprint.regions) {
    if (region->role != Region::Role::kScratch && region->is_read.value_or(true)) regions.push_back(region);
  }
  return regions;
}

}  // namespace

TrialTimer::TrialTimer(TrialData& data, const Stream& stream, const TuneOptions& options)
    : data_(data),
      stream_(stream),
      options_(options),
      is_host_(vendor_of(stream.device().target().name()) == Vendor::kHost) {}

std::int64_t TrialTimer::runs_in_sample(nanoseconds run) const {
  if (takes_single_runs()) return 1;
  return std::clamp<std::int64_t>(kShortestSample / std::max(run, nanoseconds(1)), 1, kMostRunsInSample);
}

// The host runs a kernel within the call that launches it.
bool TrialTimer::is_worth_replaying(nanoseconds run) const { return !is_host_ && run < kLongestReplayed; }

void TrialTimer::before_sample() {
  if (options_.reset) options_.reset(stream_);
  if (!options_.cold_cache) return;
  if (!cache_filler_) {
    const auto of_host = static_cast<std::uint64_t>(std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), 16L << 20));
    const std::uint64_t bytes =
        is_host_ ? std::min(2 * of_host, kLargestCache) : std::min(kLargestCache, stream_.device().memory().free / 4);
    cache_filler_.emplace(stream_.device(), bytes / sizeof(std::uint32_t));
  }
  cache_filler_->fill(1, stream_);
}

nanoseconds TrialTimer::time_directly(const Trial& trial, const Footprint& footprint, std::int64_t runs) {
  const std::vector<RegionPtr> restored = regions_to_restore(footprint);
  if (!restored.empty()) runs = 1;
  for (const RegionPtr& region : restored) region->restore(stream_.native());
  before_sample();
  const auto work = [&] {
    for (std::int64_t i = 0; i < runs; ++i) data_.run(trial, stream_);
  };
  return stream_.time(work) / runs;
}

// It is not ordered with the default stream, so that other threads may go on using that one.
const Stream& TrialTimer::capture_stream() {
  if (capture_stream_) return *capture_stream_;
  detail::DeviceState& on = detail::DeviceState::of(stream_.device());
  void* handle = on.driver.make("create a stream", &driver::Api::create_stream, driver::kStreamNonBlocking);
  capture_stream_owner_ = own(on, handle, &driver::Api::destroy_stream);
  return capture_stream_.emplace(Stream::borrow(stream_.device(), handle));
}

std::optional<Replay> TrialTimer::capture(const Trial& trial, Footprint& footprint, std::int64_t runs) {
  const std::vector<RegionPtr> restored = regions_to_restore(footprint);
  if (!footprint.can_be_replayed || !std::ranges::all_of(restored, &Region::is_saved_on_device)) return std::nullopt;
  const Stream& on = capture_stream();
  const auto capture_runs = [&](const std::function<void()>& run) {
    const auto work = [&] {
      for (std::int64_t i = 0; i < runs; ++i) {
        for (const RegionPtr& region : restored) {
          if (!takes_single_runs()) region->restore(on.native());
        }
        run();
      }
    };
    return Graph::capture(on, work).instantiate();
  };
  const auto run_and_see = [&] {
    const std::vector<GraphNode> before = capture_state(on).dependencies;
    data_.run(trial, on);
    footprint.can_be_replayed &= capture_state(on).dependencies != before;  // else its work goes elsewhere
  };
  try {
    Replay replay{.graph = capture_runs(run_and_see),
                  .runs = runs,
                  .restored_before = takes_single_runs() ? restored : std::vector<RegionPtr>()};
    if (!footprint.can_be_replayed) return std::nullopt;
    if (!restored.empty() && !takes_single_runs()) {
      const GraphExec only_restoring = capture_runs([] {});
      replay.restoring = std::min(
          {time_graph(only_restoring, runs), time_graph(only_restoring, runs), time_graph(only_restoring, runs)});
    }
    return replay;
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception&) {
    // The trial has run before, so it is the capture that it cannot stand. HIP may leave the stream in that capture.
    footprint.can_be_replayed = false;
    capture_stream_.reset();
    return std::nullopt;
  }
}

// The first launch keeps the device busy while the second is queued, so that the events do not time the host.
nanoseconds TrialTimer::time_graph(const GraphExec& graph, std::int64_t runs) {
  const Event start(stream_.device(), Event::Timing::kOn);
  const Event stop(stream_.device(), Event::Timing::kOn);
  if (!takes_single_runs()) graph.launch(stream_);
  start.record(stream_);
  graph.launch(stream_);
  stop.record(stream_);
  return stop.since(start) / runs;
}

nanoseconds TrialTimer::time_replay(const Replay& replay) {
  for (const RegionPtr& region : replay.restored_before) region->restore(stream_.native());
  before_sample();
  return std::max(time_graph(replay.graph, replay.runs) - replay.restoring, nanoseconds(1));
}

}  // namespace hipjit
