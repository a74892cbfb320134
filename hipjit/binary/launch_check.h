#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hipjit/binary.h"
#include "hipjit/device.h"

namespace hipjit {

// Refuses launches of one kernel that cannot run. The runtimes do not: HIP checks dynamic shared memory alone, and
// lets a grid wrap around. The kernel and `place`, which names the device or target, must outlive it.
class LaunchCheck {
 public:
  LaunchCheck(const KernelInfo& kernel, std::uint64_t stated_shared, const Limits& limits, std::string_view place)
      : kernel_(kernel), stated_shared_(stated_shared), limits_(limits), place_(place) {}

  // Returns the dynamic shared memory to launch with. Allocates only to throw.
  std::uint64_t check(const LaunchConfig& launch) const;

 private:
  void check_dimension(std::size_t axis, std::int64_t grid, std::int64_t block) const;
  void check_cluster(const LaunchConfig& launch) const;
  [[noreturn]] void refuse(const std::string& what, std::uint64_t requested, std::uint64_t allowed) const;

  const KernelInfo& kernel_;
  std::uint64_t stated_shared_;
  Limits limits_;
  std::string_view place_;
};

}  // namespace hipjit
