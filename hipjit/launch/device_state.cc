#include "hipjit/launch/device_state.h"

#include <utility>

#include "hipjit/base/text.h"
#include "hipjit/error.h"
#include "hipjit/launch/resource.h"

namespace hipjit::detail {
namespace {

constexpr std::size_t kBatch = 64;
// The application's capture cannot be watched, only seen when one of our launches joins it. It is taken to last this
// long, unless that would let more than kMostRetired pile up.
constexpr std::chrono::seconds kForeignCapture(10);
constexpr std::size_t kMostRetired = 4096;

}  // namespace

DeviceState& DeviceState::of(driver::Device& device) {
  struct Registry {
    std::mutex mutex;
    std::map<driver::Device*, DeviceState*> states;
  };
  static auto* const kRegistry = new PerProcess<Registry>;  // never destroyed
  Registry& registry = kRegistry->get();
  const std::lock_guard lock(registry.mutex);
  DeviceState*& state = registry.states[&device];
  if (state == nullptr) state = new DeviceState(device);
  return *state;
}

void DeviceState::retire(std::shared_ptr<const Resource> resource) noexcept {
  const std::lock_guard lock(mutex_);
  retired_.push_back(std::move(resource));
}

void DeviceState::synchronize() {
  std::unique_lock lock(mutex_);
  const Resources batch = std::exchange(retired_, {});
  lock.unlock();
  try {
    driver.call("wait for the device", &driver::Api::synchronize);
  } catch (const Error&) {
    lock.lock();
    retired_.insert(retired_.end(), batch.begin(), batch.end());
    lock.unlock();
    throw;
  }
}

void DeviceState::make_room() {
  const auto is_due = [this] {
    const std::lock_guard lock(mutex_);
    return retired_.size() >= kBatch && captures_.empty() &&
           (retired_.size() >= kMostRetired || Clock::now() >= foreign_capture_ends_);
  };
  if (!is_due()) return;
  const std::lock_guard no_new_capture(capture_start_);
  const driver::Device::Scope scope(driver);
  if (is_due() && !driver.is_capturing(nullptr)) synchronize();
}

void DeviceState::reset() {
  driver.reset();
  std::unique_lock lock(mutex_);
  auto pinned = std::exchange(pinned_, {});
  lock.unlock();
  pinned.clear();  // which retires them
  lock.lock();
  const Resources batch = std::exchange(retired_, {});
  lock.unlock();
}

driver::CaptureId DeviceState::begin_capture(const std::function<driver::CaptureId()>& begin,
                                             std::shared_ptr<GraphState> graph) {
  const std::lock_guard starting(capture_start_);
  const driver::CaptureId id = begin();
  const std::lock_guard lock(mutex_);
  captures_[id] = std::move(graph);
  return id;
}

void DeviceState::end_capture(driver::CaptureId id) {
  const std::lock_guard lock(mutex_);
  captures_.erase(id);
}

std::shared_ptr<GraphState> DeviceState::graph_for(driver::CaptureId id, std::shared_ptr<const void> code) {
  const std::lock_guard lock(mutex_);
  if (const auto ours = captures_.find(id); ours != captures_.end()) return ours->second;
  pinned_.insert(std::move(code));
  foreign_capture_ends_ = Clock::now() + kForeignCapture;
  return nullptr;
}

void check_same_backend(const DeviceState& device, const DeviceState& other, std::string_view action) {
  const driver::Properties& ours = device.driver.properties();
  const driver::Properties& theirs = other.driver.properties();
  if (ours.backend == theirs.backend) return;
  throw Error(ErrorCode::kInvalidArgument, cat(ours.id, " cannot ", action, " of ", theirs.id));
}

}  // namespace hipjit::detail
