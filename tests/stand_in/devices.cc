#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "tests/stand_in/state.h"

namespace stand_in {
namespace {

bool torn_down = false;
thread_local hipError_t last_error = hipSuccess;
std::array<unsigned, kGpus.size()> device_flags{};

bool is_device(int ordinal) { return ordinal >= 0 && ordinal < static_cast<int>(kGpus.size()); }

}  // namespace

// Like the real one, it is gone once the handler that it registers at start-up has run.
State& state() {
  if (torn_down) std::abort();
  static auto* const kState = new State;
  return *kState;
}

int& current() {
  thread_local int ordinal = 0;
  return ordinal;
}

hipError_t fail(hipError_t error) { return last_error = error; }

bool is_live(const void* handle) { return state().handles.contains(handle) || (++state().record.bad_handles, false); }

hipError_t drop(const void* handle) {
  LOCKED;
  if (!is_live(handle)) return fail(hipErrorInvalidHandle);
  state().handles.erase(handle);
  return --state().record.live_handles, hipSuccess;
}

}  // namespace stand_in

using namespace stand_in;

StandInRecord& stand_in_record() { return state().record; }

hipError_t hipInit(unsigned flags) {
  std::atexit([] {
    // For a test of a program that cannot read the record itself.
    if (const char* path = std::getenv("STAND_IN_REPORT"); path != nullptr && !torn_down) {
      const StandInRecord& record = state().record;
      std::ofstream(path) << "loads " << record.loads.size() << ", launches " << record.launches.size()
                          << ", live handles " << record.live_handles;
    }
    torn_down = true;
  });
  return flags == 0 ? hipSuccess : hipErrorInvalidValue;
}
const char* hipGetErrorName(hipError_t error) {
  return error == hipErrorOutOfMemory     ? "hipErrorOutOfMemory"
         : error == hipErrorLaunchFailure ? "hipErrorLaunchFailure"
                                          : "hipError";
}
hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }
hipError_t hipGetDeviceCount(int* count) { return *count = kGpus.size(), hipSuccess; }
hipError_t hipGetDevice(int* ordinal) { return state(), *ordinal = current(), hipSuccess; }
hipError_t hipSetDevice(int ordinal) {
  return is_device(ordinal) ? (current() = ordinal, hipSuccess) : fail(hipErrorInvalidDevice);
}
hipError_t hipGetDeviceFlags(unsigned* flags) { return *flags = device_flags.at(current()), hipSuccess; }
hipError_t hipSetDeviceFlags(unsigned flags) {
  return device_flags.at(current()) = flags & hipDeviceScheduleMask, hipSuccess;
}

hipError_t hipDeviceGetName(char* name, int size, hipDevice_t device) {
  return is_device(device) ? (std::snprintf(name, size, "Stand-in %d", device), hipSuccess) : hipErrorInvalidDevice;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  const std::map<hipDeviceAttribute_t, int> known{{hipDeviceAttributeMaxSharedMemoryPerBlock, kSharedBytes},
                                                  {hipDeviceAttributeMaxThreadsPerBlock, 1024},
                                                  {hipDeviceAttributeMaxBlockDimX, 1024},
                                                  {hipDeviceAttributeMaxBlockDimY, 1024},
                                                  {hipDeviceAttributeMaxBlockDimZ, 1024},
                                                  {hipDeviceAttributeMaxGridDimX, INT32_MAX},
                                                  {hipDeviceAttributeMaxGridDimY, 65536},
                                                  {hipDeviceAttributeMaxGridDimZ, 65536},
                                                  {hipDeviceAttributeWarpSize, 64},
                                                  {hipDeviceAttributeMultiprocessorCount, 104},
                                                  {hipDeviceAttributeComputeCapabilityMajor, 9},
                                                  {hipDeviceAttributeComputeCapabilityMinor, 0},
                                                  {hipDeviceAttributeCooperativeLaunch, device != 2},
                                                  {hipDeviceAttributeMemoryPoolsSupported, device != 2}};
  if (!is_device(device)) return fail(hipErrorInvalidDevice);
  return known.contains(attribute) ? (*value = known.at(attribute), hipSuccess) : fail(hipErrorInvalidValue);
}

// Only the first two are linked.
hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer) { return *can = device + peer == 1, hipSuccess; }
hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  LOCKED;
  if (flags != 0 || current() + peer != 1) return fail(hipErrorInvalidValue);
  return state().record.peers.emplace(current(), peer).second ? hipSuccess : fail(hipErrorPeerAccessAlreadyEnabled);
}

hipError_t hipDeviceSynchronize() {
  LOCKED;
  if (any_capture(true)) return fail(hipErrorStreamCaptureUnsupported);
  for (ihipModule_t* module : state().modules) module->in_flight &= module->device != current();
  return hipSuccess;
}

// It leaves the modules.
hipError_t hipDeviceReset() {
  LOCKED;
  std::erase_if(state().handles, [](const auto& handle) { return handle.second.device == current(); });
  std::erase_if(state().streams, [](hipStream_t stream) { return !state().handles.contains(stream); });
  state().record.live_handles = static_cast<int>(state().handles.size());
  return hipDeviceSynchronize();
}
