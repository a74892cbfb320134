// Lets a language binding end a long wait, as Ctrl-C must in Python.
#pragma once

#include <chrono>
#include <exception>
#include <functional>

namespace hipjit {

// What ends a call at its user's wish derives from this, so that it is not taken for a failure of the work.
struct Interrupted : std::exception {};

// For its own life, this thread calls `check` about once in kInterval while it waits for a compile, its own or
// another's. What `check` throws ends the request, and a compile that this thread was running. It must not be an Error,
// which could be taken for trouble with a cache. An inner scope takes the place of an outer one.
class InterruptionScope {
 public:
  using Check = std::function<void()>;
  static constexpr std::chrono::milliseconds kInterval{50};

  explicit InterruptionScope(Check check);
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

  // The check of this thread's scope, or null.
  static const Check* current();
  // For a loop that waits. The caller holds no mutex.
  static void check();
  // Checks until `wait_a_while`, which waits for at most kInterval, returns true. Without a scope it does nothing.
  static void check_until(const std::function<bool()>& wait_a_while);

 private:
  Check check_;
  const Check* outer_;
};

}  // namespace hipjit
