#include "hipjit/launch/device_state.h"

#include <utility>

#include "hipjit/base/mutex.h"
#include "hipjit/base/text.h"
#include "hipjit/error.h"
#include "hipjit/launch/resource.h"

namespace hipjit::detail {
namespace {

constexpr std::size_t kMostKeptForSpeed = 256;
// The application's capture cannot be watched, only seen when one of our launches joins it. It is taken to last this
// long, unless that would let more than kMostRetired pile up.
constexpr std::chrono::seconds kForeignCapture(10);
constexpr std::size_t kMostRetired = 4096;

// Captures are counted for all devices, since one may span several.
struct AllDevices {
  Mutex mutex;
  std::map<driver::Device*, DeviceState*> states HIPJIT_GUARDED_BY(mutex);
  Mutex capture_start;  // held while make_room() waits for a device
  std::atomic<int> own_captures{0};
};

AllDevices& all_devices() {
  static auto* const kAll = new PerProcess<AllDevices>;  // never destroyed
  return kAll->get();
}

}  // namespace

DeviceState& DeviceState::of(driver::Device& device) {
  AllDevices& registry = all_devices();
  const Lock lock(registry.mutex);
  DeviceState*& state = registry.states[&device];
  if (state == nullptr) state = new DeviceState(device);
  return *state;
}

void DeviceState::retire(std::shared_ptr<const Resource> resource) noexcept {
  const Lock lock(mutex_);
  retired_.push_back(std::move(resource));
}

void DeviceState::synchronize() {
  Lock lock(mutex_);
  std::vector<driver::CaptureId> begun;
  for (const auto& [id, resources] : held_) begun.push_back(id);
  lock.unlock();
  release_after(&driver::Api::synchronize);
  // The captures that had begun are over, or the wait would have failed.
  foreign_capture_ends_ = Clock::time_point();
  for (const driver::CaptureId id : begun) release_held(id);
}

void DeviceState::release_after(driver::Call<> driver::Api::* wait) {
  Lock lock(mutex_);
  const Resources batch = std::exchange(retired_, {});
  lock.unlock();
  try {
    driver.call("wait for the device", wait);
  } catch (const Error&) {
    lock.lock();
    retired_.insert(retired_.end(), batch.begin(), batch.end());
    lock.unlock();
    throw;
  }
}

void DeviceState::make_room(std::size_t least_retired) {
  if (const Lock lock(mutex_); retired_.size() < least_retired) return;
  if (driver.api.synchronize_beside_captures) return release_after(&driver::Api::synchronize_beside_captures);
  const auto may_be_captured = [] {
    const Lock lock(all_devices().mutex);
    return std::ranges::any_of(all_devices().states,
                               [](auto& each) { return Clock::now() < each.second->foreign_capture_ends_.load(); });
  };
  const auto is_due = [&] {
    const Lock lock(mutex_);
    return retired_.size() >= least_retired && all_devices().own_captures == 0 &&
           (retired_.size() >= kMostRetired || !may_be_captured());
  };
  if (!is_due()) return;
  const Lock no_new_capture(all_devices().capture_start);
  const driver::Device::Scope scope(driver);
  if (is_due() && !driver.is_capturing(nullptr)) synchronize();
}

void DeviceState::reset() {
  Lock lock(mutex_);
  if (!captures_.empty()) throw_invalid(cat("cannot reset ", driver.properties().id, " during a capture"));
  auto pinned = std::exchange(pinned_, {});
  lock.unlock();
  pinned.clear();  // which retires them
  try {
    synchronize();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a device that has failed is the usual one to reset
  }
  driver.reset();
}

driver::CaptureId DeviceState::begin_capture(const std::function<driver::CaptureId()>& begin,
                                             std::shared_ptr<GraphState> graph) {
  const Lock starting(all_devices().capture_start);
  const driver::CaptureId id = begin();
  ++all_devices().own_captures;
  ++driver.shortcut.own_captures;
  const Lock lock(mutex_);
  captures_[id] = std::move(graph);
  return id;
}

bool DeviceState::is_being_captured() {
  if (const Lock lock(mutex_); !captures_.empty()) return true;
  const driver::Device::Scope scope(driver);
  return driver.is_capturing(nullptr);
}

bool DeviceState::try_keep_until_reset(std::shared_ptr<const void> code) {
  const Lock lock(mutex_);
  if (pinned_.size() >= kMostKeptForSpeed) return pinned_.contains(code);
  pinned_.insert(std::move(code));
  return true;
}

void DeviceState::hold_for_capture(driver::CaptureId id, std::shared_ptr<const Resource> resource) {
  const Lock lock(mutex_);
  held_[id].insert(std::move(resource));
}

void DeviceState::release_held(driver::CaptureId id) {
  Lock lock(mutex_);
  const auto released_without_the_lock = held_.extract(id);
  lock.unlock();
}

std::shared_ptr<const Resource> DeviceState::find_stream(void* handle) {
  const Lock lock(mutex_);
  const auto found = streams_.find(handle);
  return found != streams_.end() ? found->second.lock() : nullptr;
}

std::shared_ptr<const Resource> DeviceState::create_stream() {
  void* handle = driver.make("create a stream", &driver::Api::create_stream, 0U);
  const auto destroy = [this](void* stream) {
    Lock lock(mutex_);
    streams_.erase(stream);
    lock.unlock();
    return driver.api.destroy_stream(stream);
  };
  auto stream = std::make_shared<const Resource>(*this, handle, destroy);
  const Lock lock(mutex_);
  streams_[handle] = stream;
  return stream;
}

void DeviceState::end_capture(driver::CaptureId id) {
  release_held(id);
  const Lock lock(mutex_);
  captures_.erase(id);
  --all_devices().own_captures;
  --driver.shortcut.own_captures;
}

std::shared_ptr<GraphState> DeviceState::graph_for(driver::CaptureId id, std::shared_ptr<const void> code) {
  const Lock lock(mutex_);
  if (const auto ours = captures_.find(id); ours != captures_.end()) return ours->second;
  pinned_.insert(std::move(code));
  foreign_capture_ends_ = Clock::now() + kForeignCapture;
  return nullptr;
}

void check_same_backend(const DeviceState& device, const DeviceState& other, std::string_view action) {
  const driver::Properties& ours = device.driver.properties();
  const driver::Properties& theirs = other.driver.properties();
  if (ours.backend == theirs.backend) return;
  throw_invalid(cat(ours.id, " cannot ", action, " of ", theirs.id));
}

}  // namespace hipjit::detail
