// Runs a block whose threads wait only at plain barriers. Its threads form a ring, and each barrier is a jump to the
// next thread, which the kernel makes by itself (compile/headers/host/runtime.h). When a thread gets its turn again,
// all the others have come to a barrier or have left the ring.
#pragma once

#include <vector>

#include "hipjit/host/launch.h"

namespace hipjit::driver {

class ThreadRing {
 public:
#ifdef __x86_64__
  static constexpr bool kIsAvailable = true;
#else
  static constexpr bool kIsAvailable = false;
#endif

  // Takes the top of a free stack for each thread.
  void prepare(const HostLaunch& launch, host::ThreadState& state, const std::vector<std::byte*>& stacks);
  void run_block();
  // From one of the threads: makes run_block() return at once.
  [[noreturn]] void abandon();

 private:
  struct Thread : host::RingFiber {
    Thread* previous;
    ThreadRing* ring;
    std::byte* stack;
  };
  [[noreturn]] static void start(void* from, Thread* thread);

  const HostLaunch* launch_ = nullptr;
  host::ThreadState* state_ = nullptr;
  std::vector<Thread> threads_;
  host::RingFiber caller_{};
};

}  // namespace hipjit::driver
