#pragma once

#include <chrono>
#include <memory>

#include "hipjit/device.h"
#include "hipjit/launch_config.h"

namespace hipjit {

// A point in a stream's work, destroyed with its last copy. One that was never recorded is done.
class HIPJIT_API Event {
 public:
  enum class Timing { kOff, kOn };  // an event without timing is cheaper to record and to wait for

  explicit Event(const Device& device, Timing timing = Timing::kOff);

  // Moves it to the end of the work queued so far on a stream of its device.
  void record(StreamRef stream = {}) const;
  [[nodiscard]] bool done() const;
  void synchronize() const;
  // Waits for both events, which must be timed and recorded.
  [[nodiscard]] std::chrono::nanoseconds since(const Event& start) const;

  // The hipEvent_t or CUevent.
  [[nodiscard]] void* native() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<const detail::Resource> state_;
  Timing timing_;
};

}  // namespace hipjit
