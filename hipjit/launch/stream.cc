// Streams and events.
#include "hipjit/stream.h"

#include "hipjit/base/text.h"
#include "hipjit/launch/event_state.h"
#include "hipjit/launch/launch_observer.h"

namespace hipjit {
namespace {

using detail::DeviceState;
using detail::EventState;
using detail::Resource;
using driver::Api;

template <class Member, class... Arguments>
void call_on(const Resource& resource, std::string_view action, Member member, Arguments... arguments) {
  resource.device.driver.call(action, member, resource.get_checked(), arguments...);
}

bool is_done(const Resource& resource, std::string_view action, driver::Call<void*> Api::* query) {
  driver::Device& device = resource.device.driver;
  const driver::Device::Scope scope(device);
  return !device.failed_with(driver::kNotReady, device.attempt(action, query, resource.get()), action);
}

}  // namespace

Event::Event(const Device& device, Timing timing) : timing_(timing) {
  DeviceState& on = DeviceState::of(device);
  const unsigned flags = timing == Timing::kOn ? 0 : driver::kEventWithoutTiming;
  void* handle = on.driver.make("create an event", &Api::create_event, flags);
  state_ = std::make_shared<const EventState>(on, handle, on.driver.api.destroy_event);
}

void Event::record(StreamRef stream) const {
  if (LaunchObserver* observer = LaunchObserver::current()) observer->will_need_host();
  EventState::of(*this).record(stream.native(), state_);
}

bool Event::done() const { return is_done(*state_, "query an event", &Api::query_event); }
void Event::synchronize() const { call_on(*state_, "wait for an event", &Api::synchronize_event); }

void* Event::native() const {
  EventState::of(*this).expose();
  return state_->get_checked();
}

std::chrono::nanoseconds Event::since(const Event& start) const {
  if (timing_ != Timing::kOn || start.timing_ != Timing::kOn || &state_->device != &start.state_->device) {
    throw_invalid("elapsed time needs two events of one device, made with Timing::kOn");
  }
  start.synchronize();
  synchronize();
  float milliseconds = 0;
  state_->device.driver.call("take the time between two events, which must have been recorded", &Api::get_elapsed,
                             &milliseconds, start.state_->get(), state_->get());
  return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double, std::milli>(milliseconds));
}

Stream::Stream(const Device& device) : state_(DeviceState::of(device).create_stream()) {}

Stream Stream::borrow(const Device& device, StreamRef stream) {
  const driver::Device::Scope scope(DeviceState::of(device).driver);
  return Stream(std::make_shared<const Resource>(DeviceState::of(device), stream.native(), nullptr));
}

void Stream::synchronize() const {
  if (LaunchObserver* observer = LaunchObserver::current()) observer->will_need_host();
  call_on(*state_, "wait for a stream", &Api::synchronize_stream);
}

bool Stream::done() const { return is_done(*state_, "query a stream", &Api::query_stream); }
Device Stream::device() const noexcept { return detail::Access::make<Device>(&state_->device); }
void* Stream::native() const { return state_->get(); }

void Stream::wait(const Event& event) const {
  const EventState& awaited = EventState::of(event);
  check_same_backend(state_->device, awaited.device, "wait for an event");
  awaited.make_wait(state_);
}

std::chrono::nanoseconds Stream::time(const std::function<void()>& work) const {
  const Event start(device(), Event::Timing::kOn);
  const Event stop(device(), Event::Timing::kOn);
  start.record(*this);
  work();
  stop.record(*this);
  return stop.since(start);
}

}  // namespace hipjit
