#include "hipjit/host/ring.h"

#include <cstdlib>

// A sanitizer would count the frames of functions that never return.
#ifdef __clang__
#define HIPJIT_NOT_INSTRUMENTED \
  __attribute__((disable_sanitizer_instrumentation, no_sanitize("address", "thread", "undefined")))
#else
#define HIPJIT_NOT_INSTRUMENTED __attribute__((no_sanitize("address", "thread", "undefined")))
#endif

namespace hipjit::driver {
namespace {

// The fiber's address is the second argument of a function that starts there.
[[noreturn]] __attribute__((always_inline)) HIPJIT_NOT_INSTRUMENTED inline void jump_to(
    [[maybe_unused]] host::RingFiber* to) {
#ifdef __x86_64__
  asm volatile("mov (%0), %%rsp\n mov 8(%0), %%rbp\n jmp *16(%0)" : : "S"(to) : "memory");
#endif
  std::abort();
}

// Goes on when some thread jumps to `from`. A kernel may change any register meanwhile.
__attribute__((noinline)) HIPJIT_NOT_INSTRUMENTED void switch_to([[maybe_unused]] host::RingFiber* from,
                                                                 [[maybe_unused]] host::RingFiber* to) {
#ifdef __x86_64__
  asm volatile(
      "lea 1f(%%rip), %%rax\n mov %%rsp, (%0)\n mov %%rbp, 8(%0)\n mov %%rax, 16(%0)\n"
      "mov (%1), %%rsp\n mov 8(%1), %%rbp\n jmp *16(%1)\n 1:"
      : "+D"(from), "+S"(to)
      :
      : "memory", "cc", "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15");
#endif
}

// Through a pointer, the compiler cannot see that switch_to() leaves the vector registers alone, which a kernel does
// not.
void (*const volatile kSwitchTo)(host::RingFiber*, host::RingFiber*) = switch_to;

}  // namespace

void ThreadRing::prepare(const HostLaunch& launch, host::ThreadState& state, const std::vector<std::byte*>& stacks) {
  // At one offset in their pages, all the stacks would compete for a few lines of the cache.
  constexpr std::size_t kStagger = 192;
  constexpr std::size_t kPage = 4096;
  launch_ = &launch;
  state_ = &state;
  threads_.resize(launch.threads());
  Index3 index{};
  for (std::size_t i = 0; i < threads_.size(); ++i, advance(index, launch.block)) {
    threads_[i].ring = this;
    threads_[i].stack = stacks[i] - i * kStagger % kPage - sizeof(void*);  // aligned as after a call
    threads_[i].index = index;
  }
}

void ThreadRing::run_block() {
  Thread* previous = &threads_.back();
  for (Thread& thread : threads_) {
    thread.stack_pointer = thread.stack;
    thread.frame_pointer = nullptr;
    thread.resume_at = reinterpret_cast<void*>(&start);
    thread.previous = previous;
    previous->next = &thread;
    previous = &thread;
  }
  kSwitchTo(&caller_, threads_.data());
  state_->fiber = nullptr;
}

HIPJIT_NOT_INSTRUMENTED void ThreadRing::abandon() { jump_to(&caller_); }

HIPJIT_NOT_INSTRUMENTED void ThreadRing::start(void* /*from*/, Thread* thread) {
  ThreadRing& ring = *thread->ring;
  ring.state_->thread_index = thread->index;
  ring.state_->fiber = thread;
  // Not with std::array's functions, which a sanitizer would instrument.
  const auto* index = reinterpret_cast<const std::uint32_t*>(&thread->index);
  ring.state_->thread_end = {index[0] + 1, index[1] + 1, index[2] + 1};
  const HostKernel& kernel = ring.launch_->kernel;
  kernel.descriptor->invoke(kernel.address, ring.launch_->arguments);
  auto* next = static_cast<Thread*>(thread->next);  // NOLINT(*-static-cast-downcast): the ring has only Threads
  if (next == thread) jump_to(&ring.caller_);
  thread->previous->next = next;
  next->previous = thread->previous;
  jump_to(next);
}

}  // namespace hipjit::driver
