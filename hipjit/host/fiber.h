#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <boost/context/fiber.hpp>
#include <new>
#include <span>

#include "hipjit/host/warp.h"

namespace hipjit::driver {

// A stack with a page below it that faults. Boost's own would link in code that needs static thread-local storage, and
// a library with that cannot be loaded into every process.
class Stack {
 public:
  Stack() : bottom_(mmap(nullptr, size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)) {
    if (bottom_ == MAP_FAILED) throw std::bad_alloc();
    if (mprotect(bottom_, guard_size(), PROT_NONE) == 0) return;
    munmap(bottom_, size());
    throw std::bad_alloc();
  }
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack() { munmap(bottom_, size()); }

  [[nodiscard]] std::byte* top() const { return static_cast<std::byte*>(bottom_) + size(); }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {top() - kStackBytes, kStackBytes}; }

  [[nodiscard]] boost::context::stack_context for_fiber() const {
    boost::context::stack_context stack;
    stack.size = size();
    stack.sp = top();
    return stack;
  }

 private:
  // Of address space; only what a kernel touches is memory. A thread of a ring is left 256 KiB of it.
  static constexpr std::size_t kStackBytes = 276 << 10;

  static std::size_t guard_size() { return static_cast<std::size_t>(getpagesize()); }
  static std::size_t size() { return kStackBytes + guard_size(); }

  void* bottom_;
};

// A fiber that is dropped without unwinding, since a failed kernel's frames may have no tables for that.
class Fiber {
 public:
  template <class Body>
  explicit Fiber(Body body) {
    new (&self_) boost::context::fiber(std::allocator_arg, Borrowed{stack_.for_fiber()},
                                       [this, body](boost::context::fiber&& scheduler) {
                                         scheduler_ = &scheduler;
                                         body(*this);
                                         return std::move(scheduler);
                                       });
  }
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() {}  // NOLINT(modernize-use-equals-default): the union would make that a deleted one

  void resume() { self_ = std::move(self_).resume(); }
  void yield() { *scheduler_ = std::move(*scheduler_).resume(); }

  [[nodiscard]] const Stack& stack() const { return stack_; }

  Position position;

 private:
  struct Borrowed {
    boost::context::stack_context stack;
    [[nodiscard]] boost::context::stack_context allocate() const { return stack; }
    void deallocate(boost::context::stack_context& /*stack*/) const {}
  };

  Stack stack_;
  union {
    boost::context::fiber self_;
  };
  boost::context::fiber* scheduler_ = nullptr;
};

}  // namespace hipjit::driver
