#include "hipjit/host/launch_memory.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "hipjit/base/file.h"
#include "hipjit/base/thread_scope.h"

namespace hipjit::driver {
namespace {

// Linux maps nothing outside these unless it is asked to.
constexpr std::uintptr_t kLowestAddress = 1 << 16;
constexpr std::uintptr_t kAddressLimit = std::uintptr_t{1} << 48U;

template <class Visit>
void for_each_word(std::uintptr_t address, std::size_t size, const Visit& visit) {
  for (std::size_t at = 0; at + sizeof(std::uintptr_t) <= size; at += sizeof(std::uintptr_t)) {
    std::uintptr_t value = 0;
    std::memcpy(&value, pointer_at(address + at), sizeof value);
    if (value >= kLowestAddress && value < kAddressLimit) visit(value);
  }
}

}  // namespace

LaunchMemory::LaunchMemory() {
  if (const PassedArrays* arrays = ThreadScope<const PassedArrays>::current()) {
    for (const MemoryRange& array : arrays->ranges)
      regions_.push_back({.range = AddressRange::of(array.data, array.bytes), .is_array = true});
  }
  for (const KnownMemory& buffer : live_buffers()) {
    regions_.push_back(
        {.range = AddressRange::of(buffer.range.data, buffer.range.bytes), .has_gap = buffer.owner != nullptr});
  }
}

std::vector<LaunchMemory::Region> LaunchMemory::regions_of(std::uintptr_t pointer) const {
  std::vector<Region> found;
  for (const Region& region : regions_) {
    const bool is_at_end = pointer == region.range.end() && (region.has_gap || region.range.size == 0);
    // An array may be a part of a Buffer, and then it is all that the kernel has been given.
    const bool has_array = !found.empty() && found.front().is_array;
    if ((region.range.has(pointer) || is_at_end) && (region.is_array || !has_array)) found.push_back(region);
  }
  return found;
}

bool LaunchMemory::is_in_gap(const AddressRange& access) const {
  return std::ranges::any_of(regions_, [&](const Region& region) {
    return region.has_gap && AddressRange{region.range.end(), kGapAfterAllocation}.has(access.end() - 1);
  });
}

bool LaunchMemory::is_mapped(std::uintptr_t address) const {
  std::call_once(has_mappings_, [&] {
    for (const std::string& line : split(read_file("/proc/self/maps"), '\n')) {
      char* rest = nullptr;
      const std::uintptr_t begin = std::strtoull(line.c_str(), &rest, 16);
      if (*rest == '-') mappings_.push_back({begin, std::strtoull(rest + 1, nullptr, 16) - begin});
    }
  });
  const auto after = std::ranges::upper_bound(mappings_, address, {}, &AddressRange::begin);
  return after != mappings_.begin() && after[-1].has(address);
}

void ReachedMemory::begin_launch(const HostLaunch& launch, const std::vector<AddressRange>& own, bool allocates) {
  known_ = launch.memory;
  has_unknown_memory_ = allocates;
  last_ = 0;
  reached_.clear();
  for (const AddressRange& range : own) reached_.push_back({range});
  for (std::size_t i = 0; i < launch.kernel.descriptor->argument_count; ++i) {
    const auto argument = AddressRange::of(launch.arguments[i], launch.kernel.size_of_argument(i));
    reached_.push_back({argument});
    for_each_word(argument.begin, argument.size, [&](std::uintptr_t value) { note_pointer(value, i + 1); });
  }
}

void ReachedMemory::note_values(std::uintptr_t address, std::size_t size) {
  if (!has_unknown_memory_) for_each_word(address, size, [&](std::uintptr_t value) { note_pointer(value, 0); });
}

void ReachedMemory::note_pointer(std::uintptr_t value, std::size_t argument) {
  if (argument == 0 && (!known_->is_mapped(value) ||
                        std::ranges::any_of(reached_, [&](const Reached& each) { return each.range.has(value); })))
    return;
  const std::vector<LaunchMemory::Region> regions = known_->regions_of(value);
  if (regions.empty()) has_unknown_memory_ |= known_->is_mapped(value);
  for (const LaunchMemory::Region& region : regions) {
    if (std::ranges::find(reached_, region.range, &Reached::range) != reached_.end()) continue;
    reached_.push_back(
        {region.range, cat(argument == 0 ? "" : cat("argument ", argument, ", "),
                           region.is_array ? "an array" : "a Buffer", " of ", region.range.size, " bytes")});
  }
}

bool ReachedMemory::search(const AddressRange& access) {
  for (std::size_t i = 0; i < reached_.size(); ++i) {
    if (!reached_[i].range.has(access.begin, access.size)) continue;
    last_ = i;
    return true;
  }
  if (has_unknown_memory_)
    return access.begin >= kLowestAddress && access.begin < kAddressLimit && !known_->is_in_gap(access);
  // The C library has tables that its headers read.
  Dl_info library{};
  return dladdr(pointer_at(access.begin), &library) != 0;
}

std::string ReachedMemory::describe(const AddressRange& access) const {
  if (access.begin < kLowestAddress) return cat(bytes_text(access, 0), " from a null pointer");
  const Reached* nearest = nullptr;
  for (const Reached& each : reached_) {
    if (each.name.empty()) continue;
    if (nearest == nullptr || each.range.distance_to(access.begin) < nearest->range.distance_to(access.begin))
      nearest = &each;
  }
  if (nearest == nullptr) return "memory that it has no pointer to";
  return cat(bytes_text(access, nearest->range.begin), " of ", nearest->name);
}

std::string bytes_text(const AddressRange& access, std::uintptr_t origin) {
  const auto first = static_cast<std::int64_t>(access.begin - origin);
  return access.size == 1 ? cat("byte ", first)
                          : cat("bytes ", first, " to ", static_cast<std::int64_t>(access.end() - 1 - origin));
}

}  // namespace hipjit::driver
