#include "hipjit/tune/trial_data.h"

#include "hipjit/base/text.h"
#include "hipjit/error.h"

namespace hipjit {
TrialData::TrialData(std::string_view id, const Stream& stream, const TuneOptions& options)
    : id_(id), stream_(stream), driver_(detail::DeviceState::of(stream.device()).driver), options_(options) {}

void TrialData::take_turn(Footprint& footprint, const std::function<void()>& work) {
  footprint_ = &footprint;
  const auto end_turn = [this](Footprint*) {
    held_.clear();
    kernels_.clear();
    buffers_listed_.reset();
  };
  const std::unique_ptr<Footprint, decltype(end_turn)> turn(&footprint, end_turn);
  try {
    if (!std::exchange(has_run_, true)) declare_ranges();
    std::erase_if(footprint.regions, [&](const RegionPtr& region) { return !is_alive(region); });
    for (const RegionPtr& region : declared_) use(region);
    hold_regions();
    work();
  } catch (...) {
    try {
      restore();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): after a fault, a GPU refuses all work
    }
    throw;
  }
  restore();
}

void TrialData::declare_ranges() {
  if (options_.reset) options_.reset(stream_);
  for (const auto& [ranges, role] :
       {std::pair(&options_.scratch, Region::Role::kScratch), {&options_.outputs, Region::Role::kOutput}}) {
    for (std::size_t i = 0; i < ranges->size(); ++i) protect({.range = (*ranges)[i]}, role, cat("outputs[", i, "]"));
  }
  declared_ = footprint_->regions;
  for (const RegionPtr& region : declared_) region->is_shared = true;
  new_in_run_.clear();
}

void TrialData::hold_regions() {
  for (const RegionPtr& region : footprint_->regions) {
    if (held_.contains(region)) continue;
    std::shared_ptr<const void> keeper = region->memory.owner ? region->memory.owner() : region;
    if (!keeper) continue;
    region->save();
    held_[region] = std::move(keeper);
  }
  std::erase_if(footprint_->regions, [&](const RegionPtr& region) { return !held_.contains(region); });
}

void TrialData::restore() {
  if (held_.empty()) return stream_.synchronize();
  stream_.device().synchronize();  // a trial or a check may have used other streams
  for (const auto& [region, keeper] : held_) region->restore(stream_.native());
  stream_.synchronize();
}

void TrialData::start_afresh() {
  restore();
  if (options_.reset) options_.reset(stream_);
}

void TrialData::run(const Trial& trial, const Stream& on) {
  outer_ = LaunchObserver::current();
  timed_stream_ = on.native();
  writes_ = 0;
  const auto end_run = [this] {
    passed_.clear();
    to_search_.clear();
    timed_stream_ = nullptr;
    footprint_->has_run = true;
    if (new_in_run_.empty()) return;
    hold_regions();
    for (const auto& [region, place] : std::exchange(new_in_run_, {})) {
      if (held_.contains(region)) continue;
      footprint_->temporaries.insert(place);
      footprint_->can_be_replayed = false;
    }
  };
  try {
    const ThreadScope<LaunchObserver> scope(*this);
    trial(on);
  } catch (...) {
    end_run();
    throw;
  }
  end_run();
}

void TrialData::drop_copies() {
  std::erase_if(regions_, [](const auto& each) { return each.second.expired(); });
  for (const auto& [begin, region] : regions_) region.lock()->drop_copy();
}

void TrialData::finish() {
  if (!has_run_) return;
  if (options_.reset) options_.reset(stream_);
  stream_.synchronize();
}

}  // namespace hipjit
