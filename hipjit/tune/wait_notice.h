#pragma once

#include <condition_variable>

#include "hipjit/base/background.h"
#include "hipjit/base/log.h"

namespace hipjit {

// Warns if it lives for long, so that a wait for another tuning does not look like a hang.
class WaitNotice {
 public:
  static constexpr std::chrono::seconds kPatience{10};

  // The log must outlive it.
  WaitNotice(const Log& log, std::string message)
      : timer_(start_background([&log, text = std::move(message)](const std::stop_token& stop) {
          Mutex mutex;
          Lock lock(mutex);
          std::condition_variable_any().wait_for(lock, stop, kPatience, [] { return false; });
          if (!stop.stop_requested()) log.write(LogLevel::kWarn, text);
        })) {}

 private:
  std::jthread timer_;
};

}  // namespace hipjit
