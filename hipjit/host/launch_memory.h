// Decides whether a checked kernel may touch an address outside shared memory.
//
// A kernel may touch the arrays and Buffers that it has been given a pointer to, in an argument or in memory that it
// has read. Once it has a pointer to other memory, whose extent nobody knows, any address may be right. Then only the
// gap after each of hipjit's own allocations is out of bounds.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "hipjit/host/address_range.h"
#include "hipjit/host/launch.h"
#include "hipjit/launch/known_memory.h"

namespace hipjit::driver {

inline constexpr std::size_t kGapAfterAllocation = 256;

// What is known when a launch begins. Thread-safe.
class LaunchMemory {
 public:
  struct Region {
    AddressRange range;
    bool is_array = false;  // the caller passed it to this launch
    bool has_gap = false;
  };

  LaunchMemory();

  // Those that the pointer points into, or else just past.
  [[nodiscard]] std::vector<Region> regions_of(std::uintptr_t pointer) const;
  [[nodiscard]] bool is_in_gap(const AddressRange& access) const;
  [[nodiscard]] bool is_mapped(std::uintptr_t address) const;

 private:
  std::vector<Region> regions_;
  mutable std::once_flag has_mappings_;
  mutable std::vector<AddressRange> mappings_;  // in order
};

// What the blocks on one core have found pointers to.
class ReachedMemory {
 public:
  // `own` is the library's image and its shared memory.
  void begin_launch(const HostLaunch& launch, const std::vector<AddressRange>& own, bool allocates);

  [[nodiscard]] bool allows(std::uintptr_t address, std::size_t size) {
    return reached_[last_].range.has(address, size) || search({address, size});
  }
  // Call this for memory that the kernel reads, which may hold pointers.
  void note_values(std::uintptr_t address, std::size_t size);
  // Where an access that is not allowed is, such as "bytes 16 to 19 of argument 2, an array of 16 bytes".
  [[nodiscard]] std::string describe(const AddressRange& access) const;

 private:
  struct Reached {
    AddressRange range;
    std::string name{};  // empty for what is neither an array nor a Buffer
  };

  bool search(const AddressRange& access);
  // `argument` counts from 1, and is 0 for a value that was read.
  void note_pointer(std::uintptr_t value, std::size_t argument);

  const LaunchMemory* known_ = nullptr;
  std::vector<Reached> reached_;
  std::size_t last_ = 0;
  bool has_unknown_memory_ = false;
};

// Such as "bytes 16 to 19".
std::string bytes_text(const AddressRange& access, std::uintptr_t origin);

}  // namespace hipjit::driver
