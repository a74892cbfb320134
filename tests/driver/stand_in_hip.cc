// A libamdhip64 with four made-up GPUs. It is compiled against AMD's headers, takes real code objects, and refuses
// what ROCm 6.3's hip_module.cpp refuses. It reads the code object's note itself, not through hipjit's reader.
#include "tests/driver/stand_in_hip.h"

#include <hip/hip_runtime_api.h>

#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "hipjit/base/elf.h"

namespace {

struct Gpu {
  const char* target;
  unsigned machine;  // EF_AMDGPU_MACH
};
constexpr std::array<Gpu, 4> kGpus{{{"gfx90a:sramecc+:xnack-", 0x3f},
                                    {"gfx90a:sramecc+:xnack-", 0x3f},
                                    {"gfx906:sramecc+:xnack-", 0x2f},
                                    {"gfx908:sramecc+:xnack-", 0x30}}};
constexpr unsigned kSharedBytes = 65536;
constexpr std::size_t kMemoryBytes = std::size_t{1} << 30U;

thread_local int current = 0;
bool torn_down = false;

struct State {
  StandInRecord record;
  std::set<const void*> handles;
};

// Like the real one, it is gone once the handler that it registers at start-up has run.
State& state() {
  if (torn_down) std::abort();
  static auto* const kState = new State;
  return *kState;
}

bool is_device(int ordinal) { return ordinal >= 0 && ordinal < static_cast<int>(kGpus.size()); }
#define LOCKED const std::lock_guard lock(state().record.mutex)

}  // namespace

struct ihipModuleSymbol_t {
  ihipModule_t* module;
  nlohmann::json note;
};
struct ihipModule_t {
  int device;
  bool in_flight = false;
  std::map<std::string, ihipModuleSymbol_t> kernels;
};
struct ihipStream_t {
  int device;
};

static std::set<ihipModule_t*>& modules() {
  static auto* const kModules = new std::set<ihipModule_t*>;
  return *kModules;
}

extern "C" {

StandInRecord& stand_in_record() { return state().record; }

hipError_t hipInit(unsigned flags) {
  std::atexit([] { torn_down = true; });
  return flags == 0 ? hipSuccess : hipErrorInvalidValue;
}
const char* hipGetErrorName(hipError_t error) {
  return error == hipErrorOutOfMemory     ? "hipErrorOutOfMemory"
         : error == hipErrorLaunchFailure ? "hipErrorLaunchFailure"
                                          : "hipError";
}
hipError_t hipGetDeviceCount(int* count) { return *count = kGpus.size(), hipSuccess; }
hipError_t hipGetDevice(int* ordinal) { return state(), *ordinal = current, hipSuccess; }
hipError_t hipSetDevice(int ordinal) {
  return is_device(ordinal) ? (current = ordinal, hipSuccess) : hipErrorInvalidDevice;
}

hipError_t hipDeviceGetName(char* name, int size, hipDevice_t device) {
  return is_device(device) ? (std::snprintf(name, size, "Stand-in %d", device), hipSuccess) : hipErrorInvalidDevice;
}

#if STAND_IN_ROCM >= 6
// The headers here are older than this structure, whose gcnArchName is at 1160 of 1472 bytes.
hipError_t hipGetDevicePropertiesR0600(char* properties, int device) {
  std::memset(properties, 0x55, 1472);
  std::snprintf(properties + 1160, 256, "%s", kGpus.at(device).target);
  return hipSuccess;
}
#else
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  std::memset(static_cast<void*>(properties), 0x55, sizeof *properties);
  std::snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s", kGpus.at(device).target);
  return hipSuccess;
}
#endif

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  const std::map<hipDeviceAttribute_t, int> known{{hipDeviceAttributeMaxSharedMemoryPerBlock, kSharedBytes},
                                                  {hipDeviceAttributeMaxThreadsPerBlock, 1024},
                                                  {hipDeviceAttributeMaxBlockDimX, 1024},
                                                  {hipDeviceAttributeMaxBlockDimY, 1024},
                                                  {hipDeviceAttributeMaxBlockDimZ, 1024},
                                                  {hipDeviceAttributeMaxGridDimX, INT32_MAX},
                                                  {hipDeviceAttributeMaxGridDimY, 65536},
                                                  {hipDeviceAttributeMaxGridDimZ, 65536},
                                                  {hipDeviceAttributeWarpSize, 64}};
  if (!is_device(device)) return hipErrorInvalidDevice;
  return known.contains(attribute) ? (*value = known.at(attribute), hipSuccess) : hipErrorInvalidValue;
}

hipError_t hipDeviceSynchronize() {
  LOCKED;
  for (ihipModule_t* module : modules()) module->in_flight &= module->device != current;
  return hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  LOCKED;
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_AMDGPU)
    return hipErrorInvalidKernelFile;
  const bool needs_xnack = (header.e_flags & 0x300U) == 0x300U;
  if ((header.e_flags & 0xffU) != kGpus.at(current).machine || needs_xnack) return hipErrorNoBinaryForGpu;
  const hipjit::Elf elf({static_cast<const char*>(image), header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)});
  const auto note = nlohmann::json::from_msgpack(elf.note("AMDGPU", 32));
  *module = new ihipModule_t{current};
  for (const auto& kernel : note["amdhsa.kernels"]) {
    state().handles.insert(&((*module)->kernels[kernel[".name"]] = {*module, kernel}));
  }
  modules().insert(*module);
  state().record.loads.push_back(current);
  ++state().record.live_modules;
  return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
  LOCKED;
  if (modules().erase(module) == 0) return hipErrorInvalidResourceHandle;
  for (const auto& kernel : module->kernels) state().handles.erase(&kernel.second);
  state().record.unloads_in_flight += module->in_flight ? 1 : 0;
  --state().record.live_modules;
  delete module;
  return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  LOCKED;
  if (!modules().contains(module)) return hipErrorInvalidResourceHandle;
  return module->kernels.contains(name) ? (*function = &module->kernels[name], hipSuccess) : hipErrorNotFound;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                 hipStream_t stream, void** parameters, void** extra) {
  LOCKED;
  StandInRecord& record = state().record;
  if (!state().handles.contains(function) || function->module->device != current) return hipErrorInvalidResourceHandle;
  if (stream != nullptr && (!state().handles.contains(stream) || stream->device != current))
    return hipErrorInvalidValue;
  if (grid_x > INT32_MAX || grid_y > INT32_MAX / 1024 || grid_z > INT32_MAX / 1024) return hipErrorInvalidValue;
  if (std::uint64_t{grid_x} * block_x > UINT32_MAX) return hipErrorInvalidConfiguration;
  const std::uint64_t threads = std::uint64_t{block_x} * block_y * block_z;
  if (grid_x == 0 || grid_y == 0 || grid_z == 0 || threads == 0 || threads > 1024) return hipErrorInvalidConfiguration;
  if (shared_bytes > kSharedBytes || (parameters != nullptr && extra != nullptr)) return hipErrorInvalidValue;
  if (threads > function->note[".max_flat_workgroup_size"]) return hipErrorLaunchFailure;
  if (record.next_launch_error != 0) return static_cast<hipError_t>(std::exchange(record.next_launch_error, 0));

  std::string bytes;
  for (const auto& argument : function->note.value(".args", nlohmann::json::array())) {
    if (argument[".value_kind"].get<std::string>().starts_with("hidden_")) continue;
    if (parameters == nullptr) return hipErrorInvalidValue;
    bytes.resize(argument[".offset"]);
    bytes.append(static_cast<const char*>(*parameters++), argument[".size"].get<std::size_t>());
  }
  function->module->in_flight = true;
  record.launches.push_back({function->note[".name"],
                             current,
                             {grid_x, grid_y, grid_z},
                             {block_x, block_y, block_z},
                             shared_bytes,
                             stream,
                             bytes});
  return hipSuccess;
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  LOCKED;
  if (flags > hipStreamNonBlocking) return hipErrorInvalidValue;
  state().handles.insert(*stream = new ihipStream_t{current});
  return ++state().record.live_streams, hipSuccess;
}
hipError_t hipStreamDestroy(hipStream_t stream) {
  LOCKED;
  if (state().handles.erase(stream) == 0) return hipErrorInvalidHandle;
  delete stream;
  return --state().record.live_streams, hipSuccess;
}
hipError_t hipStreamSynchronize(hipStream_t stream) {
  LOCKED;
  return stream == nullptr || state().handles.contains(stream) ? hipSuccess : hipErrorContextIsDestroyed;
}

hipError_t hipMalloc(void** memory, std::size_t size) {
  LOCKED;
  if (size > kMemoryBytes) return hipErrorOutOfMemory;
  state().handles.insert(*memory = std::malloc(size));
  return ++state().record.live_allocations, hipSuccess;
}
hipError_t hipFree(void* memory) {
  LOCKED;
  if (state().handles.erase(memory) == 0) return hipErrorInvalidValue;
  std::free(memory);
  return --state().record.live_allocations, hipSuccess;
}
hipError_t hipMemcpyHtoD(hipDeviceptr_t to, void* from, std::size_t size) {
  LOCKED;
  return state().handles.contains(to) ? (std::memcpy(to, from, size), hipSuccess) : hipErrorInvalidValue;
}
hipError_t hipMemcpyDtoH(void* to, hipDeviceptr_t from, std::size_t size) {
  LOCKED;
  return state().handles.contains(from) ? (std::memcpy(to, from, size), hipSuccess) : hipErrorInvalidValue;
}

}  // extern "C"
