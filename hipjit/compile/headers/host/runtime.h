// Index variables, barriers, and what tells the launcher how to call a kernel.
#pragma once

#include "state.h"

// Each part of a linked program defines these, and one copy stays.
#ifdef __HIPJIT_RELOCATABLE
#define __HIPJIT_ONCE __attribute__((weak))
#else
#define __HIPJIT_ONCE
#endif
extern "C" {
__HIPJIT_ONCE __thread __hipjit::ThreadState __hipjit_state;
__HIPJIT_ONCE __attribute__((used, aligned(256))) __thread char __hipjit_dynamic_shared[65536];
__HIPJIT_ONCE __attribute__((visibility("default"))) __hipjit::ThreadState* __hipjit_state_of_thread() {
  return &__hipjit_state;
}
__HIPJIT_ONCE __attribute__((visibility("default"))) unsigned __hipjit_warp_size() { return __HIPJIT_WARP_SIZE; }
#if defined(__AVX2__) && defined(__FMA__)
__HIPJIT_ONCE __attribute__((visibility("default"))) extern const char __hipjit_needs_avx2 = 1;
#endif
int snprintf(char*, size_t, const char*, ...) noexcept;
void __hipjit_tell(__hipjit::Event, const void* address, size_t size);
void __hipjit_enter();
}

// compile/host/kernels.cc replaces the mark. Where nothing else needs them they are static, so that the compiler can
// keep them in registers. In a checked build they are constants of hooks.h, whose reads are not instrumented.
__hipjit_index_storage __thread __hipjit::Index threadIdx asm("__hipjit_thread_index");
__hipjit_index_storage __thread __hipjit::Index blockIdx asm("__hipjit_block_index");
__hipjit_index_storage __thread __hipjit::Index blockDim asm("__hipjit_block_size");
__hipjit_index_storage __thread __hipjit::Index gridDim asm("__hipjit_grid_size");
#ifndef __HIPJIT_CHECK
__hipjit_index_storage __thread __hipjit::RingFiber* __hipjit_fiber;
#endif
constexpr int warpSize = __HIPJIT_WARP_SIZE;

#ifdef __HIPJIT_CHECK
#define __HIPJIT_UNCHECKED __attribute__((no_sanitize("thread")))
#define __HIPJIT_TELL(event, address, size) __hipjit_tell(event, address, size)
#else
#define __HIPJIT_UNCHECKED
#define __HIPJIT_TELL(event, address, size) ((void)0)
#endif

// Which of these three a kernel reaches tells how its threads must be run: code/host_object.h.
#define __HIPJIT_WAIT(name)                                                                                 \
  extern "C" __attribute__((noinline, weak)) __HIPJIT_UNCHECKED void name(__hipjit::SyncRequest* request) { \
    request->frame = __builtin_frame_address(0);                                                            \
    __hipjit_state.sync(__hipjit_state.scheduler, request);                                                 \
  }
__HIPJIT_WAIT(__hipjit_wait_at_barrier)
__HIPJIT_WAIT(__hipjit_wait_with_value)
__HIPJIT_WAIT(__hipjit_wait_in_lockstep)
#undef __HIPJIT_WAIT

namespace __hipjit {

// Each kernel begins with this, or with run().
__attribute__((always_inline)) inline void enter() {
#ifdef __HIPJIT_CHECK
  __hipjit_enter();
#else
  threadIdx = __hipjit_state.thread_index;
  blockIdx = __hipjit_state.block_index;
  blockDim = __hipjit_state.block_size;
  gridDim = __hipjit_state.grid_size;
  __hipjit_fiber = __hipjit_state.fiber;
#endif
}

// Runs a kernel's body for a box of a block's threads, each with its own copy of the parameters. The inner loop counts
// the global index as an int. The usual expression for that folds back into the counter, and the loop can be
// vectorised.
#ifndef __HIPJIT_CHECK
template <class Body>
__attribute__((always_inline)) inline void run(const Body& body) {
  enter();
  const Index first = threadIdx, end = __hipjit_state.thread_end;
  const unsigned base = blockIdx.x * blockDim.x;
  const int last = int(base + end.x - 1);
  for (unsigned z = first.z; z < end.z; ++z) {
    for (unsigned y = first.y; y < end.y; ++y) {
      for (int global = int(base + first.x);; ++global) {
        threadIdx.x = unsigned(global) - base;
        threadIdx.y = y;
        threadIdx.z = z;
        Body own = body;
        own();
        if (global >= last) break;
      }
    }
  }
}
#endif

// For `alignas`, which takes a type or a number.
template <class T>
constexpr size_t alignment() {
  return alignof(T);
}
template <size_t N>
constexpr size_t alignment() {
  return N;
}

template <void (*wait)(SyncRequest*)>
__HIPJIT_UNCHECKED inline SyncRequest sync(Sync kind, unsigned long long mask, unsigned long long value) {
  SyncRequest request{kind, mask, value, 0, 0, nullptr, nullptr};
  asm volatile("" ::: "memory");
  wait(&request);
  asm volatile("" ::: "memory");
#ifdef __HIPJIT_CHECK
  __hipjit_enter();
#else
  threadIdx = __hipjit_state.thread_index;
#endif
  return request;
}

[[noreturn]] inline void fail(const char* message) {
  __hipjit_state.fail(__hipjit_state.scheduler, message);
  __builtin_unreachable();
}

template <size_t... I>
struct Indices {};
template <size_t N, size_t... I>
struct CountTo : CountTo<N - 1, N - 1, I...> {};
template <size_t... I>
struct CountTo<0, I...> {
  typedef Indices<I...> type;
};

template <class... A, size_t... I>
__HIPJIT_UNCHECKED inline void call(void (*kernel)(A...), const void* const* arguments, Indices<I...>) {
  kernel(*static_cast<const A*>(arguments[I])...);
}

template <class... A>
__HIPJIT_UNCHECKED void invoke(const void* kernel, const void* const* arguments) {
  call(reinterpret_cast<void (*)(A...)>(const_cast<void*>(kernel)), arguments, typename CountTo<sizeof...(A)>::type());
}

template <size_t N>
struct KernelDescriptor {
  void (*invoke)(const void*, const void* const*);
  unsigned max_threads, argument_count;
  struct {
    unsigned size, alignment;
  } arguments[N + 1];
};

template <class... A>
constexpr KernelDescriptor<sizeof...(A)> descriptor(void (*)(A...), unsigned max_threads) {
  return {&invoke<A...>, max_threads, sizeof...(A), {{sizeof(A), alignof(A)}..., {0, 0}}};
}

constexpr unsigned first(long long value, long long = 0, long long = 0) { return static_cast<unsigned>(value); }

}  // namespace __hipjit

// In place of the C library's, which would end the application.
extern "C" __attribute__((noreturn)) inline void __assert_fail(const char* expression, const char* file, unsigned line,
                                                               const char*) noexcept {
  char message[512];
  snprintf(message, sizeof message, "%s:%u: assertion `%s' failed", file, line, expression);
  __hipjit::fail(message);
}

#define __builtin_trap() ::__hipjit::fail("it trapped")
[[noreturn]] inline void __trap() { __builtin_trap(); }

#if defined(__x86_64__) && !defined(__HIPJIT_CHECK)
// In a ring of fibers, a barrier is a jump to the next: host/ring.h. The compiler saves only the registers in use.
__attribute__((always_inline)) inline void __syncthreads() {
  __hipjit::RingFiber* from = __hipjit_fiber;
  if (__builtin_expect(from == nullptr, 0)) {
    __hipjit::sync<__hipjit_wait_at_barrier>(__hipjit::Sync::kBarrier, 0, 0);
    __hipjit_fiber = nullptr;
    return;
  }
  __hipjit::RingFiber* to = from->next;
  asm volatile(
      "lea 1f(%%rip), %%rax\n mov %%rsp, (%0)\n mov %%rbp, 8(%0)\n mov %%rax, 16(%0)\n"
      "mov (%1), %%rsp\n mov 8(%1), %%rbp\n jmp *16(%1)\n 1:"
      : "+D"(from), "+S"(to)
      :
      : "memory", "cc", "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0",
        "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
        "xmm14", "xmm15"
#ifdef __AVX512F__
        ,
        "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26", "xmm27",
        "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7"
#endif
  );
  // `to` is now this thread. Taking these from there, and not from its stack, spares the next jump a wait for the
  // cache.
  __hipjit_fiber = to;
  threadIdx.x = to->index.x;
  threadIdx.y = to->index.y;
  threadIdx.z = to->index.z;
}
#else
inline void __syncthreads() { __hipjit::sync<__hipjit_wait_at_barrier>(__hipjit::Sync::kBarrier, 0, 0); }
#endif

__HIPJIT_OPTIONAL
inline int __syncthreads_count(int vote) {
  return static_cast<int>(__hipjit::sync<__hipjit_wait_with_value>(__hipjit::Sync::kBarrier, 0, vote != 0).count);
}
inline int __syncthreads_and(int vote) {
  return __hipjit::sync<__hipjit_wait_with_value>(__hipjit::Sync::kBarrier, 0, vote != 0).others == 0;
}
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __threadfence(); }

template <class T>
T __ldg(const T* address) {
  return *address;
}
__HIPJIT_END_OPTIONAL
