#include "hipjit/tune/device_lease.h"

#include "hipjit/base/file.h"
#include "hipjit/launch/device_state.h"
#include "hipjit/tune/wait_notice.h"

namespace hipjit {
namespace {

thread_local bool is_held = false;

// Not in TMPDIR, which a scheduler sets for each job.
std::string users_lock_file() {
  const std::string folder = private_folder_in("/tmp");
  return folder.empty() ? "" : folder + "/devices.lock";
}

}  // namespace

DeviceLease::DeviceLease(const Device& device, const CacheFolder& folder, const Log& log)
    : of_user_(users_lock_file()), of_cache_(folder.flights()) {
  const Digest key = Hasher().add("device").add(detail::DeviceState::of(device).driver.properties().bus_id).finish();
  const WaitNotice notice(log, cat("waiting for ", device.id(), ", on which another thread or process is tuning"));
  of_user_.acquire(key, kLongestTuning);
  of_cache_.acquire(key, kLongestTuning);
  is_held = true;
}

// Without finish(), all who wait would go on together.
DeviceLease::~DeviceLease() {
  is_held = false;
  of_cache_.finish();
  of_user_.finish();
}

bool DeviceLease::is_held_by_this_thread() { return is_held; }

}  // namespace hipjit
