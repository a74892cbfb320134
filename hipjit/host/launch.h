// What the host's runners are given.
#pragma once

#include <array>
#include <cstdint>

#include "hipjit/code/host_object.h"

namespace hipjit::driver {

class CheckedLibrary;
class LaunchMemory;

using Index3 = std::array<std::uint32_t, 3>;

inline constexpr std::size_t kMostThreads = 1024;

struct HostKernel {
  const void* address = nullptr;
  const host::KernelDescriptor* descriptor = nullptr;
  host::BasicThreadState* (*thread_state)() = nullptr;
  bool has_basic_state = false;  // and not a whole ThreadState
  host::Schedule schedule = host::Schedule::kGeneral;
  std::uint32_t warp_size = 0;
  const CheckedLibrary* checked = nullptr;  // null in a plain build

  [[nodiscard]] std::size_t size_of_argument(std::size_t index) const { return numbers()[2 * index]; }
  // Those that follow the descriptor.
  [[nodiscard]] const std::uint32_t* numbers() const { return reinterpret_cast<const std::uint32_t*>(descriptor + 1); }
};

struct HostLaunch {
  const HostKernel& kernel;
  Index3 grid;
  Index3 block;
  std::uint32_t shared_bytes;
  const void* const* arguments;
  const LaunchMemory* memory = nullptr;  // for a checked build

  [[nodiscard]] std::uint32_t threads() const { return block[0] * block[1] * block[2]; }
};

// The index of the element with this number, where x varies fastest.
inline Index3 index_in(const Index3& size, std::uint64_t number) {
  const std::uint64_t row = number / size[0];
  return {static_cast<std::uint32_t>(number % size[0]), static_cast<std::uint32_t>(row % size[1]),
          static_cast<std::uint32_t>(row / size[1])};
}

// Steps to the index of the next element.
inline void advance(Index3& index, const Index3& size) {
  for (std::size_t axis = 0; axis < 3 && ++index[axis] == size[axis]; ++axis) index[axis] = 0;
}

}  // namespace hipjit::driver
