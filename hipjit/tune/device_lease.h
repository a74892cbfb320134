#pragma once

#include "hipjit/cache/file_lease.h"
#include "hipjit/cache/folder.h"
#include "hipjit/device.h"

namespace hipjit {

// A holder shows life all the while, so this bounds only a wait for one whose own callback hangs.
inline constexpr std::chrono::hours kLongestTuning(1);

// The right to time kernels on a device, among threads and processes. It is taken in two places: a user's processes may
// have different caches, and containers that share a cache have different temporary folders.
class DeviceLease {
 public:
  DeviceLease(const Device& device, const CacheFolder& folder, const Log& log);
  DeviceLease(const DeviceLease&) = delete;
  DeviceLease& operator=(const DeviceLease&) = delete;
  ~DeviceLease();

  static bool is_held_by_this_thread();

 private:
  FileLease of_user_;
  FileLease of_cache_;
};

}  // namespace hipjit
