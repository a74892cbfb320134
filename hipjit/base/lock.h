// Open-file-description locks on single bytes. They die with their holder and carry no process id, so they work across
// containers. They do not exclude threads that share a descriptor.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "hipjit/base/fd.h"

namespace hipjit {

using Clock = std::chrono::steady_clock;

enum class LockMode { kShared, kExclusive };

class ByteLock {
 public:
  // Empty if another holder is in the way. Throws kIo where the file system has no locks.
  static std::optional<ByteLock> try_take(const Fd& file, std::uint64_t byte, LockMode mode);
  // The same, trying until the deadline.
  static std::optional<ByteLock> take(const Fd& file, std::uint64_t byte, LockMode mode, Clock::time_point deadline);
  // Whether another description holds the byte exclusively.
  static bool is_held(const Fd& file, std::uint64_t byte);

  ByteLock(ByteLock&& other) noexcept;
  ByteLock& operator=(ByteLock&& other) noexcept;
  // The descriptor must still be open.
  ~ByteLock();

 private:
  ByteLock(int fd, std::uint64_t byte) : fd_(fd), byte_(byte) {}
  int fd_;
  std::uint64_t byte_;
};

// Sleeps between tries of something that has no timed wait, longer each time.
class Backoff {
 public:
  explicit Backoff(std::chrono::microseconds longest = std::chrono::milliseconds(2)) : longest_(longest) {}
  // False, without sleeping, once the deadline has passed.
  bool wait(Clock::time_point deadline);

 private:
  std::chrono::microseconds longest_;
  std::chrono::microseconds pause_{20};
};

}  // namespace hipjit
