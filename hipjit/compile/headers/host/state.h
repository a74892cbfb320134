// The twins of the types in code/host_object.h.
#pragma once

namespace __hipjit {

enum class Sync : unsigned { kBarrier, kWarp, kBlockEntered };

struct SyncRequest {
  Sync kind;
  unsigned long long mask, value;
  unsigned count, others;
  const unsigned long long* values;
  void* frame;
};

enum class Event : unsigned { kRead, kWrite, kAtomic, kAtomicSum, kBadIndex, kBarrierSite, kKernelEnd };

struct Index {
  unsigned x, y, z;
#ifdef __HIPJIT_HOST__
  operator dim3() const { return {x, y, z}; }
  operator uint3() const { return {x, y, z}; }
#endif
};

struct RingFiber {
  void *stack_pointer, *frame_pointer, *resume_at;
  RingFiber* next;
  Index index;
};

struct ThreadState {
  Index thread_index, block_index, block_size, grid_size;
  void* scheduler;
  void (*sync)(void* scheduler, SyncRequest* request);
  void (*fail)(void* scheduler, const char* message);
  Index thread_end;
  RingFiber* fiber;
  void (*check)(void* scheduler, Event event, const void* address, unsigned long size, const void* frame);
};

}  // namespace __hipjit

extern "C" __attribute__((visibility("hidden"))) __thread __hipjit::ThreadState __hipjit_state;
