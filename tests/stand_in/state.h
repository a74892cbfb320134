// A libamdhip64 with made-up GPUs. It is compiled against AMD's headers, takes real code objects, and refuses what
// ROCm 6.3's source refuses. It reads a code object's note itself, not through hipjit's reader.
#pragma once

#include <hip/hip_runtime_api.h>

#include <list>
#include <map>
#include <memory>

#include "tests/stand_in/record.h"

struct ihipModuleSymbol_t {
  ihipModule_t* module;
  std::string name;
  unsigned max_threads;
  std::vector<std::pair<std::size_t, std::size_t>> arguments;  // offset and size
};
struct ihipModule_t {
  int device;
  bool in_flight = false;
  std::map<std::string, ihipModuleSymbol_t> kernels;
  std::map<std::string, std::string> variables;
};
struct hipGraphNode {
  hipFunction_t function;
  StandInLaunch launch;
};
struct ihipGraph {
  std::list<hipGraphNode> nodes;
};
struct ihipStream_t {
  unsigned flags;
  bool pending = false;
  hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
  hipStreamCaptureMode mode{};
  unsigned long long capture_id = 0;
  ihipGraph graph;
  std::vector<hipGraphNode_t> dependencies;
};

namespace stand_in {

struct Gpu {
  const char* target;
  unsigned machine;  // EF_AMDGPU_MACH
};
inline constexpr std::array<Gpu, 5> kGpus{{{"gfx90a:sramecc+:xnack-", 0x3f},
                                           {"gfx90a:sramecc+:xnack-", 0x3f},
                                           {"gfx906:sramecc+:xnack-", 0x2f},
                                           {"gfx908:sramecc+:xnack-", 0x30},
                                           {"gfx1250", 0x49}}};
inline constexpr unsigned kSharedBytes = 65536;
inline constexpr std::size_t kMemoryBytes = std::size_t{1} << 30U;

struct Handle {
  int device;
  std::shared_ptr<void> object;
};

struct State {
  StandInRecord record;
  std::map<const void*, Handle> handles;
  std::set<ihipModule_t*> modules;
  std::set<hipFunction_t> functions;
  std::set<hipStream_t> streams;
};
State& state();
int& current();
// 5, 6 or 7.
int rocm();
// Keeps a failure for hipGetLastError().
hipError_t fail(hipError_t error);
#define LOCKED const std::lock_guard lock(stand_in::state().record.mutex)

template <class T>
T* keep(const std::shared_ptr<T>& object) {
  state().handles[object.get()] = {current(), object};
  state().record.live_handles = static_cast<int>(state().handles.size());
  return object.get();
}
bool is_live(const void* handle);
hipError_t drop(const void* handle);
// Null is the default stream.
bool is_usable(hipStream_t stream);
// Whether a capture is under way. `invalidate` ends each in failure, as a call that waits for the device does.
bool any_capture(bool invalidate);

hipError_t describe(hipFunction_t function, dim3 grid, dim3 block, unsigned shared_bytes, void** parameters,
                    StandInLaunch& launch);
// Or captures it.
hipError_t run(hipFunction_t function, StandInLaunch launch, hipStream_t stream);

}  // namespace stand_in
