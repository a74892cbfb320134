// Memory whose extent hipjit knows, so that tuning can save and restore it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "hipjit/buffer.h"
#include "hipjit/memory_range.h"

namespace hipjit {

struct KnownMemory {
  // Gives what keeps the memory alive, or null once it has been freed. It is empty where the application keeps it.
  using Owner = std::function<std::shared_ptr<const void>()>;

  [[nodiscard]] std::byte* begin() const { return static_cast<std::byte*>(range.data); }
  [[nodiscard]] std::byte* end() const { return begin() + range.bytes; }
  [[nodiscard]] bool has(const std::byte* address) const {
    return address == begin() || (address > begin() && address < end());
  }

  MemoryRange range;
  Owner owner{};
};

// In a ThreadScope of these, a checked kernel on the host knows the extents of the arrays that it is launched with.
struct PassedArrays {
  std::vector<MemoryRange> ranges;
};

enum class BufferOwner : std::uint8_t { kHipjit, kApplication };

// Lists a new Buffer for as long as it lives, and returns it.
detail::Memory list_buffer(detail::Memory memory, BufferOwner owner);
// Of all devices.
std::vector<KnownMemory> live_buffers();
// How many have been listed so far.
std::uint64_t buffers_made();

}  // namespace hipjit
