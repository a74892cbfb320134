#pragma once

#include <memory>

#include "hipjit/device.h"
#include "hipjit/launch_config.h"

namespace hipjit {

// A queue of work on a device, destroyed with its last copy. It is ordered with the default stream, as one from
// hipStreamCreate is. To use a stream of your own, pass it wherever a StreamRef is taken.
class Stream {
 public:
  explicit Stream(const Device& device);

  // Waits for the work queued so far.
  void synchronize() const;
  // The hipStream_t or CUstream.
  [[nodiscard]] void* native() const noexcept { return native_.get(); }
  operator StreamRef() const noexcept { return native(); }

 private:
  Device device_;
  std::shared_ptr<void> native_;
};

}  // namespace hipjit
