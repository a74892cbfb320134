#pragma once

#include "hipjit/base/thread_scope.h"
#include "hipjit/launch/function.h"
#include "hipjit/launch/known_memory.h"

namespace hipjit {

// An observer in a ThreadScope hears of the work that the thread is about to queue. An exception stops that work.
class LaunchObserver {
 public:
  virtual ~LaunchObserver() = default;

  static LaunchObserver* current() { return ThreadScope<LaunchObserver>::current(); }

  // `values` has a pointer for each of the kernel's arguments.
  virtual void will_launch(const detail::Function& kernel, const void* const* values, void* stream) = 0;
  // The application gets the kernel's handle, and may launch it unseen.
  virtual void will_hand_out(const detail::Function& kernel) = 0;
  // An array of some library is among the arguments of the next launch.
  virtual void will_pass(const KnownMemory& /*array*/) {}
  // Something other than a kernel of hipjit's writes to an array, or to a Buffer.
  virtual void will_write(const KnownMemory& /*array*/) {}
  virtual void will_write_buffer(const detail::Memory& /*buffer*/, void* /*stream*/) {}
  // The work must not be repeated by a graph: it waits, or uses host memory that may be gone by then.
  virtual void will_need_host() {}
};

}  // namespace hipjit
