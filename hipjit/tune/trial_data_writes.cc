// The part of TrialData that finds the memory which a run can write.
#include "hipjit/base/digest.h"
#include "hipjit/base/text.h"
#include "hipjit/error.h"
#include "hipjit/tune/elements.h"
#include "hipjit/tune/trial_data.h"

namespace hipjit {
namespace {

// The rest of an array is searched for pointers only if so much of its beginning has one.
constexpr std::size_t kFirstSearchedBytes = 64 << 10;
constexpr std::string_view kPointerIn = "a pointer in ";

// Arrays and Buffers may overlap, as two views of one do.
std::vector<KnownMemory> all_at(const std::vector<KnownMemory>& known, const std::byte* address) {
  std::vector<KnownMemory> found;
  std::ranges::copy_if(known, std::back_inserter(found),
                       [&](const KnownMemory& each) { return each.has(address) && (!each.owner || each.owner()); });
  return found;
}

}  // namespace

const TrialData::KernelReach& TrialData::reach_of_kernel(const detail::Function& kernel) {
  const auto [place, is_new] = kernels_.try_emplace({kernel.module, &kernel.info});
  if (!is_new) return place->second;
  place->second = {.parameters = reach_of(kernel.info), .variables = kernel.module->variables(), .names = {}};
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
  for (const detail::ModuleVariable& variable : reach.variables) {
    const auto owner = [module = std::weak_ptr(kernel.module)] { return module.lock(); };
    if (variable.is_writable) protect({.range = variable.range, .owner = owner}, Region::Role::kVariable, "a variable");
  }
  for (std::size_t i = 0; i < reach.parameters.size(); ++i) {
    const ParameterReach& parameter = reach.parameters[i];
    const std::string_view bytes(static_cast<const char*>(values[parameter.index]),
                                 kernel.info.arguments[parameter.index].size);
    if (parameter.kind == ParameterReach::Kind::kValue) {
      if (parameter.search == PointerSearch::kAll || are_addresses(driver_, bytes))
        follow_words(bytes, PointerSearch::kAll, reach.names[i]);
    } else if (auto* address = value_at<std::byte*>(bytes, 0)) {
      follow(address, parameter, reach.names[i]);
    }
  }
  for (const detail::ModuleVariable& variable : reach.variables)
    search({variable.range.data, variable.range.bytes, search_for(variable)}, "variable " + variable.name);
  while (!to_search_.empty()) {
    const auto next = to_search_.extract(to_search_.begin());
    search(next.key(), next.mapped());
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
  if (footprint_->has_run) return;
  // The next launch may find other pointers there.
  for (const KnownMemory& each : extents_at(static_cast<std::byte*>(buffer.data))) {
    if (footprint_->searched.contains(as_untyped(each))) to_search_.try_emplace(as_untyped(each), "a Buffer");
  }
}

void TrialData::follow(std::byte* address, const ParameterReach& how, const std::string& name) {
  if (is_scratch(address)) return;
  std::vector<KnownMemory> extents = extents_at(address);
  if (extents.empty() && how.search == PointerSearch::kIfTable && !how.can_write) return;
  if (extents.empty()) return meet_unknown_memory(name, !how.can_write && !options_.outputs.empty(), *footprint_);
  for (KnownMemory& each : extents) {
    if (each.range.type == ElementType::kOther) each.range.type = how.element;
    if (how.can_write) protect(each, Region::Role::kOutput, name);
  }
  const KnownMemory& memory = *std::ranges::max_element(extents, {}, &KnownMemory::end);
  // An array of floats that is given for a struct holds no pointers.
  if (is_float(memory.range.type)) return;
  const auto rest = static_cast<std::size_t>(memory.end() - address);
  if (how.search != PointerSearch::kLikely) return search({address, rest, how.search}, name);
  if (!footprint_->has_run) search({address, rest, search_for_untyped(driver_)}, name);
}

SearchedRange TrialData::as_untyped(const KnownMemory& memory) const {
  return {memory.range.data, memory.range.bytes, search_for_untyped(driver_)};
}

void TrialData::search(const SearchedRange& range, const std::string& name) {
  void* const begin = std::get<void*>(range);
  const std::size_t bytes = std::get<std::size_t>(range);
  PointerSearch which = std::get<PointerSearch>(range);
  if (which == PointerSearch::kNone || bytes < sizeof(void*)) return;
  // A trial may put other pointers there between its launches. Later runs are timed, and do as the first did.
  if (footprint_->has_run && footprint_->searched.contains(range)) return;
  refuse_in_capture();
  stream_.device().synchronize();
  const auto read = [&](std::size_t size) {
    return Region(stream_, {.range = {begin, size, ElementType::kOther}}, Region::Role::kScratch, name).read();
  };
  const auto first = read(std::min(bytes, kFirstSearchedBytes));
  const Digest digest = digest_of(*first);
  if (std::exchange(footprint_->searched[range], digest) == digest) return;
  if (which == PointerSearch::kIfTable || which == PointerSearch::kLikely) {
    if (is_table_of_addresses(driver_, *first)) which = PointerSearch::kAll;
  }
  if (which != PointerSearch::kIfTable && follow_words(*first, which, name) && first->size() < bytes)
    follow_words(*read(bytes), which, name);
}

// Returns whether any is a pointer. Nothing says whether it is one to const, so the application's list of outputs is
// taken to be complete.
bool TrialData::follow_words(std::string_view bytes, PointerSearch which, const std::string& name) {
  const std::string pointers_name = name.starts_with(kPointerIn) ? name : cat(kPointerIn, name);
  bool has_any = false;
  for (std::byte* address : possible_addresses_in(bytes)) {
    const std::vector<KnownMemory> extents = extents_at(address);
    const bool counts = which == PointerSearch::kAll || (which == PointerSearch::kLikely && is_likely_pointer(address));
    const bool is_unknown = extents.empty() && counts && is_device_address(driver_, address);
    if (is_unknown) meet_unknown_memory(pointers_name, !options_.outputs.empty(), *footprint_);
    has_any |= is_unknown || !extents.empty();
    if (is_scratch(address)) continue;
    for (const KnownMemory& each : extents) {
      protect(each, Region::Role::kOutput, pointers_name);
      if (!footprint_->has_run && !is_float(each.range.type) && !footprint_->searched.contains(as_untyped(each)))
        to_search_.try_emplace(as_untyped(each), pointers_name);
    }
  }
  return has_any;
}

bool TrialData::is_scratch(const std::byte* address) {
  const RegionPtr region = region_at(address);
  return region && region->role == Region::Role::kScratch;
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
  // The types of such pointers are not known, so const does not help.
  const std::string_view remedy = what.starts_with(kPointerIn)
                                      ? "Have it lead into a Buffer or an array that is passed"
                                      : "Pass an array or a Buffer, or make the pointer one to const";
  throw_invalid(cat(
      "cannot tune ", quote(id_), ": ", what, " can write memory of unknown extent, which could not be restored. ",
      remedy, "; or list in scratch what is only read; or give tune() a reset, or in C and C++ the range in outputs"));
}

}  // namespace hipjit
