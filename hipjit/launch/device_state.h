#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "hipjit/base/access.h"
#include "hipjit/base/lock.h"
#include "hipjit/base/mutex.h"
#include "hipjit/driver/device.h"

namespace hipjit::detail {

class GraphState;

// Decides when code may leave a device. A launch that is still queued may need a module, and waiting for the device
// is slow, and on NVIDIA breaks a stream capture on any thread; so what is dropped is retired, and released later in a
// batch. Thread-safe. It lives as long as the process.
class DeviceState {
 public:
  static constexpr std::size_t kBatch = 64;

  static DeviceState& of(driver::Device& device);
  static DeviceState& of(const Device& device) { return *Access::state(device); }

  void retire(std::shared_ptr<const Resource> resource) noexcept;
  // Waits for the device, and releases what was retired before.
  void synchronize();
  // Does the same if at least this many resources are retired, unless that might break a capture.
  void make_room(std::size_t least_retired = kBatch);
  void reset();

  // A capture that hipjit began. `begin` starts it, and gives its id.
  driver::CaptureId begin_capture(const std::function<driver::CaptureId()>& begin, std::shared_ptr<GraphState> graph);
  void end_capture(driver::CaptureId id);
  // Whether waiting for the device would break a capture. The application's own of a non-blocking stream is not seen.
  bool is_being_captured();
  // Null if the application began the capture. Nothing tells when its graph ends, so then `code` stays until a reset.
  std::shared_ptr<GraphState> graph_for(driver::CaptureId id, std::shared_ptr<const void> code);
  // False if too many are kept already.
  bool try_keep_until_reset(std::shared_ptr<const void> code);
  // Keeps a stream or an event until the capture has ended. If the application began it, that is known only once
  // synchronize() succeeds.
  void hold_for_capture(driver::CaptureId id, std::shared_ptr<const Resource> resource);

  // The Resource of a stream that hipjit created. Null for any other stream.
  std::shared_ptr<const Resource> find_stream(void* handle);
  std::shared_ptr<const Resource> create_stream();

  driver::Device& driver;

 private:
  using Resources = std::vector<std::shared_ptr<const Resource>>;

  explicit DeviceState(driver::Device& device) : driver(device) {}
  void release_after(driver::Call<> driver::Api::* wait);
  void release_held(driver::CaptureId id);

  Mutex mutex_;
  Resources retired_ HIPJIT_GUARDED_BY(mutex_);
  std::map<driver::CaptureId, std::shared_ptr<GraphState>> captures_ HIPJIT_GUARDED_BY(mutex_);
  std::map<driver::CaptureId, std::set<std::shared_ptr<const Resource>>> held_ HIPJIT_GUARDED_BY(mutex_);
  std::set<std::shared_ptr<const void>> pinned_ HIPJIT_GUARDED_BY(mutex_);
  std::map<void*, std::weak_ptr<const Resource>> streams_ HIPJIT_GUARDED_BY(mutex_);
  std::atomic<Clock::time_point> foreign_capture_ends_{};
};

// Throws kInvalidArgument unless the handles of one device mean something to the other.
void check_same_backend(const DeviceState& device, const DeviceState& other, std::string_view action);

}  // namespace hipjit::detail
