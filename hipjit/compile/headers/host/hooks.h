// What the compiler's instrumentation calls, in lockstep builds and checked ones. It is compiled on its own, and so is
// not instrumented itself. No sanitizer's library is linked.
#include "state.h"

// clang-format off
#pragma GCC visibility push(hidden)
using __hipjit::Event;
extern "C" {

#ifdef __HIPJIT_LOCKSTEP
extern __thread __hipjit::Index __hipjit_thread_index;

// At the start of every basic block.
void __sanitizer_cov_trace_pc() {
  __hipjit::ThreadState* state = &__hipjit_state;
  __hipjit::SyncRequest request{__hipjit::Sync::kBlockEntered, 0, 0, 0, 0, nullptr, __builtin_frame_address(0)};
  const __hipjit::Index own = __hipjit_thread_index;
  if (state->sync != nullptr) state->sync(state->scheduler, &request);
  __hipjit_thread_index = own;
}
#endif

#ifdef __HIPJIT_CHECK
__thread __hipjit::Index __hipjit_thread_index, __hipjit_block_index, __hipjit_block_size, __hipjit_grid_size;

void __hipjit_enter() {
  __hipjit_thread_index = __hipjit_state.thread_index;
  __hipjit_block_index = __hipjit_state.block_index;
  __hipjit_block_size = __hipjit_state.block_size;
  __hipjit_grid_size = __hipjit_state.grid_size;
}

// A variable's constructor runs when the code is loaded, with no checker.
#define TELL(event, address, size) __hipjit_pass(Event::event, (const void*)address, size, __builtin_frame_address(0))
typedef unsigned long Size;

__attribute__((always_inline)) static inline void __hipjit_pass(Event event, const void* address, Size size, const void* frame) {
  const __hipjit::ThreadState* state = &__hipjit_state;
  asm("" : "+r"(state));  // or else its address is looked up again
  if (state->check != nullptr) state->check(state->scheduler, event, address, size, frame);
}
void __hipjit_tell(Event event, const void* address, Size size) { __hipjit_pass(event, address, size, __builtin_frame_address(0)); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_vptr_update(void**, void*) {}
void __tsan_vptr_read(void**) {}
void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int) {}
void __ubsan_handle_out_of_bounds(void* details, Size index) { TELL(kBadIndex, details, index); }
void __tsan_read_range(void* p, Size size) { TELL(kRead, p, size); }
void __tsan_write_range(void* p, Size size) { TELL(kWrite, p, size); }

#define ACCESSES(size) \
  void __tsan_read##size(void* p) { TELL(kRead, p, size); } \
  void __tsan_write##size(void* p) { TELL(kWrite, p, size); } \
  void __tsan_unaligned_read##size(void* p) { TELL(kRead, p, size); } \
  void __tsan_unaligned_write##size(void* p) { TELL(kWrite, p, size); }
ACCESSES(1) ACCESSES(2) ACCESSES(4) ACCESSES(8) ACCESSES(16)

#define CHANGE(bits, T, name, builtin, event) \
  T __tsan_atomic##bits##_##name(T* p, T value, int) { TELL(event, p, sizeof(T)); return builtin(p, value, __ATOMIC_SEQ_CST); }
#define EXCHANGE(bits, T, name) \
  int __tsan_atomic##bits##_compare_exchange_##name(T* p, T* expected, T value, int, int) { \
    TELL(kAtomic, p, sizeof(T)); \
    return __atomic_compare_exchange_n(p, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
  }
#define ATOMICS(bits, T) \
  T __tsan_atomic##bits##_load(T* p, int) { TELL(kAtomic, p, sizeof(T)); return __atomic_load_n(p, __ATOMIC_SEQ_CST); } \
  void __tsan_atomic##bits##_store(T* p, T value, int) { TELL(kAtomic, p, sizeof(T)); __atomic_store_n(p, value, __ATOMIC_SEQ_CST); } \
  T __tsan_atomic##bits##_compare_exchange_val(T* p, T expected, T value, int, int) { TELL(kAtomic, p, sizeof(T)); return __sync_val_compare_and_swap(p, expected, value); } \
  EXCHANGE(bits, T, strong) EXCHANGE(bits, T, weak) CHANGE(bits, T, exchange, __atomic_exchange_n, kAtomic) \
  CHANGE(bits, T, fetch_add, __atomic_fetch_add, kAtomicSum) CHANGE(bits, T, fetch_sub, __atomic_fetch_sub, kAtomicSum) \
  CHANGE(bits, T, fetch_and, __atomic_fetch_and, kAtomic) CHANGE(bits, T, fetch_or, __atomic_fetch_or, kAtomic) \
  CHANGE(bits, T, fetch_xor, __atomic_fetch_xor, kAtomic)
ATOMICS(8, unsigned char) ATOMICS(16, unsigned short) ATOMICS(32, unsigned) ATOMICS(64, unsigned long)

// The linker sends the kernels' calls of the C library here. Clang calls these under its own names.
__attribute__((visibility("default"))) void* __real_memmove(void*, const void*, Size);
__attribute__((visibility("default"))) void* __real_memset(void*, int, Size);
#define MOVE(name) void* name(void* to, const void* from, Size size) { TELL(kRead, from, size); TELL(kWrite, to, size); return __real_memmove(to, from, size); }
#define SET(name) void* name(void* to, int value, Size size) { TELL(kWrite, to, size); return __real_memset(to, value, size); }
MOVE(__wrap_memcpy) MOVE(__wrap_memmove) MOVE(__tsan_memcpy) MOVE(__tsan_memmove) SET(__wrap_memset) SET(__tsan_memset)
#endif

}  // extern "C"
// clang-format on
