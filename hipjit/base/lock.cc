#include "hipjit/base/lock.h"

#include <fcntl.h>

#include <cerrno>
#include <thread>
#include <utility>

#include "hipjit/base/file.h"

namespace hipjit {
namespace {

struct flock describe(int type, std::uint64_t byte) {
  struct flock lock{};
  lock.l_type = static_cast<short>(type);
  lock.l_whence = SEEK_SET;
  lock.l_start = static_cast<off_t>(byte);
  lock.l_len = 1;
  return lock;
}

}  // namespace

std::optional<ByteLock> ByteLock::try_take(const Fd& file, std::uint64_t byte, LockMode mode) {
  struct flock lock = describe(mode == LockMode::kShared ? F_RDLCK : F_WRLCK, byte);
  if (fcntl(file.get(), F_OFD_SETLK, &lock) == 0) return ByteLock(file.get(), byte);
  if (errno == EAGAIN || errno == EACCES || errno == EINTR) return std::nullopt;
  throw_io_error("lock", "a file there");
}

std::optional<ByteLock> ByteLock::take(const Fd& file, std::uint64_t byte, LockMode mode, Clock::time_point deadline) {
  for (Backoff backoff;;) {
    if (auto lock = try_take(file, byte, mode); lock || !backoff.wait(deadline)) return lock;
  }
}

bool ByteLock::is_held(const Fd& file, std::uint64_t byte) {
  struct flock lock = describe(F_RDLCK, byte);
  return fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

ByteLock::ByteLock(ByteLock&& other) noexcept : fd_(std::exchange(other.fd_, -1)), byte_(other.byte_) {}

ByteLock& ByteLock::operator=(ByteLock&& other) noexcept {
  std::swap(fd_, other.fd_);
  std::swap(byte_, other.byte_);
  return *this;
}

ByteLock::~ByteLock() {
  struct flock lock = describe(F_UNLCK, byte_);
  if (fd_ >= 0) fcntl(fd_, F_OFD_SETLK, &lock);
}

bool Backoff::wait(Clock::time_point deadline) {
  if (Clock::now() >= deadline) return false;
  std::this_thread::sleep_for(pause_);
  pause_ = std::min(pause_ * 2, longest_);
  return true;
}

}  // namespace hipjit
