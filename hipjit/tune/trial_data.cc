#include "hipjit/tune/trial_data.h"

#include "hipjit/base/digest.h"
#include "hipjit/base/text.h"
#include "hipjit/error.h"
#include "hipjit/tune/elements.h"

namespace hipjit {
namespace {

// So much of an array of pointers or structs is searched for addresses.
constexpr std::size_t kMostSearchedBytes = 64 << 10;

// Arrays and Buffers may overlap, as two views of one do.
std::vector<KnownMemory> all_at(const std::vector<KnownMemory>& known, const std::byte* address) {
  std::vector<KnownMemory> found;
  std::ranges::copy_if(known, std::back_inserter(found),
                       [&](const KnownMemory& each) { return each.has(address) && (!each.owner || each.owner()); });
  return found;
}

}  // namespace

TrialData::TrialData(std::string_view id, const Stream& stream, const TuneOptions& options)
    : id_(id), stream_(stream), driver_(detail::DeviceState::of(stream.device()).driver), options_(options) {}

// Turns -------------------------------------------------------------------------------------------------------------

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
    timed_stream_ = nullptr;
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

// What a run writes -------------------------------------------------------------------------------------------------

const TrialData::KernelReach& TrialData::reach_of_kernel(const detail::Function& kernel) {
  const auto [place, is_new] = kernels_.try_emplace({kernel.module, &kernel.info});
  if (!is_new) return place->second;
  place->second = {.parameters = reach_of(kernel.info), .variables = kernel.module->writable_variables(), .names = {}};
  // All candidates share a region, so its name has no template arguments of the one that met it first.
  const std::string_view name = std::string_view(kernel.info.name).substr(0, kernel.info.name.find('<'));
  for (const ParameterReach& each : place->second.parameters) {
    place->second.names.push_back(cat("argument ", each.index + 1, " of kernel ", name));
  }
  return place->second;
}

void TrialData::will_launch(const detail::Function& kernel, const void* const* values, void* stream) {
  if (outer_ != nullptr) outer_->will_launch(kernel, values, stream);
  if (stream != timed_stream_) footprint_->can_be_replayed = false;
  const KernelReach& reach = reach_of_kernel(kernel);
  for (const MemoryRange& variable : reach.variables) {
    const auto owner = [module = std::weak_ptr(kernel.module)] { return module.lock(); };
    protect({.range = variable, .owner = owner}, Region::Role::kVariable, "a variable");
  }
  for (std::size_t i = 0; i < reach.parameters.size(); ++i) {
    const ParameterReach& parameter = reach.parameters[i];
    const std::string_view bytes(static_cast<const char*>(values[parameter.index]),
                                 kernel.info.arguments[parameter.index].size);
    if (parameter.kind == ParameterReach::Kind::kValue) {
      if (!parameter.may_hold_addresses || are_addresses(driver_, bytes)) follow_words(bytes, reach.names[i]);
    } else if (auto* address = value_at<std::byte*>(bytes, 0)) {
      follow(address, parameter, reach.names[i]);
    }
  }
  passed_.clear();
}

void TrialData::will_hand_out(const detail::Function& kernel) {
  if (outer_ != nullptr) outer_->will_hand_out(kernel);
  if (may_write_through_parameters(kernel.info)) refuse_unseen_launches_of(kernel.info.name, *footprint_);
}

void TrialData::will_write(const KnownMemory& array) { protect(array, Region::Role::kOutput, "an array"); }

void TrialData::will_write_buffer(const detail::Memory& buffer, void* stream) {
  if (stream != timed_stream_) footprint_->can_be_replayed = false;
  if (buffer.owner->device.driver.properties().backend != driver_.properties().backend) return;
  follow(static_cast<std::byte*>(buffer.data), {.index = 0, .kind = ParameterReach::Kind::kPointer}, "a Buffer");
}

void TrialData::follow(std::byte* address, const ParameterReach& how, const std::string& name) {
  if (const RegionPtr region = region_at(address); region && region->role == Region::Role::kScratch) return;
  std::vector<KnownMemory> extents = extents_at(address);
  if (extents.empty() && how.may_hold_addresses && !how.can_write) return;
  if (extents.empty()) return meet_unknown_memory(name, !how.can_write && !options_.outputs.empty(), *footprint_);
  for (KnownMemory& each : extents) {
    if (each.range.type == ElementType::kOther) each.range.type = how.element;
    if (how.can_write) protect(each, Region::Role::kOutput, name);
  }
  const KnownMemory& memory = *std::ranges::max_element(extents, {}, &KnownMemory::end);
  // An array of floats that is given for a struct holds no pointers.
  const bool may_hold_pointers = (how.may_lead_to_pointers || how.may_hold_addresses) && !is_float(memory.range.type);
  const std::size_t size = std::min(static_cast<std::size_t>(memory.end() - address), kMostSearchedBytes);
  if (!may_hold_pointers || size == 0 || !footprint_->searched_for_pointers.emplace(address, size).second) return;
  refuse_in_capture();
  stream_.device().synchronize();
  Region table(stream_, {.range = {address, size, ElementType::kOther}}, Region::Role::kScratch, name);
  const auto words = table.read();
  if (!how.may_hold_addresses || is_table_of_addresses(driver_, *words)) follow_words(*words, name);
}

// Nothing says whether such a pointer is to const, so the application's list of outputs is taken to be complete.
void TrialData::follow_words(std::string_view bytes, const std::string& name) {
  for (std::byte* address : possible_addresses_in(bytes)) {
    if (!extents_at(address).empty()) {
      follow(address, {.index = 0, .kind = ParameterReach::Kind::kPointer}, "a pointer in " + name);
    } else if (is_device_address(driver_, address)) {
      meet_unknown_memory("a pointer in " + name, !options_.outputs.empty(), *footprint_);
    }
  }
}

std::vector<KnownMemory> TrialData::extents_at(const std::byte* address) {
  std::vector<KnownMemory> found;
  std::ranges::copy_if(passed_, std::back_inserter(found), [&](const KnownMemory& each) { return each.has(address); });
  if (!found.empty()) return found;
  // The list is slow to make, so it is made again only after a new Buffer.
  if (const std::uint64_t made = buffers_made(); std::exchange(buffers_listed_, made) != made)
    buffers_ = live_buffers();
  found = all_at(buffers_, address);
  if (const RegionPtr region = region_at(address); region && found.empty()) found.push_back(region->memory);
  return found;
}

bool TrialData::is_alive(const RegionPtr& region) const {
  return region && (held_.contains(region) || !region->memory.owner || region->memory.owner());
}

RegionPtr TrialData::region_at(const std::byte* address) {
  const auto after = regions_.upper_bound(address);
  RegionPtr region = after == regions_.begin() ? nullptr : std::prev(after)->second.lock();
  return is_alive(region) && region->memory.has(address) ? region : nullptr;
}

// Makes a region of each part of the memory that none has yet.
void TrialData::protect(const KnownMemory& memory, Region::Role role, const std::string& name) {
  const std::pair place(writes_++, memory.range.bytes);
  for (std::byte* next = memory.begin(); next < memory.end();) {
    RegionPtr region = region_at(next);
    if (!region && footprint_->temporaries.contains(place)) return;
    if (!region) {
      auto after = regions_.lower_bound(next);
      while (after != regions_.end() && after->first < memory.end() && !is_alive(after->second.lock()))
        after = regions_.erase(after);
      const std::byte* end =
          after == regions_.end() ? memory.end() : std::min<const std::byte*>(after->first, memory.end());
      const MemoryRange part(next, static_cast<std::size_t>(end - next), memory.range.type);
      region = std::make_shared<Region>(stream_, KnownMemory{.range = part, .owner = memory.owner}, role, name);
      region->is_shared = !all_at(callers_buffers_, next).empty();
      regions_[next] = region;
      new_in_run_[region] = place;
    } else if (!is_among(region, footprint_->regions)) {
      region->is_shared = true;  // another candidate has it too
    }
    if (region->memory.range.type == ElementType::kOther && !region->is_mixed) {
      region->memory.range.type = memory.range.type;
    } else if (memory.range.type != ElementType::kOther && memory.range.type != region->memory.range.type &&
               !is_among(region, declared_)) {
      region->memory.range.type = ElementType::kOther;
      region->is_mixed = true;
    }
    use(region);
    next = region->memory.end();
  }
}

void TrialData::use(const RegionPtr& region) {
  if (is_among(region, footprint_->regions)) return;
  refuse_in_capture();
  region->save();
  footprint_->regions.push_back(region);
  new_in_run_.try_emplace(region, SIZE_MAX, 0);
}

// Saving would wait for the device. The candidate is then timed with no graph.
void TrialData::refuse_in_capture() const {
  if (timed_stream_ != nullptr && driver_.is_capturing(timed_stream_)) {
    throw Error(ErrorCode::kUnsupported, "a trial that is being captured uses memory that it has not used before");
  }
}

void TrialData::refuse_unseen_launches_of(const std::string& kernel, Footprint& footprint) const {
  meet_unknown_memory(cat("kernel ", kernel, ", which the application launches by its handle,"),
                      !options_.outputs.empty(), footprint);
}

void TrialData::meet_unknown_memory(const std::string& what, bool is_covered, Footprint& footprint) const {
  if (is_covered) return;
  footprint.writes_unknown_memory = true;
  if (options_.reset) return;
  throw_invalid(
      cat("cannot tune ", quote(id_), ": ", what,
          " can write memory of unknown extent, which could not be restored. Pass an array or a Buffer, or make "
          "the pointer one to const; or list in scratch what is only read; or give tune() a reset, or in C and C++ the "
          "range in outputs"));
}

}  // namespace hipjit
