// The calls that every backend answers, shaped as HIP's module API and CUDA's driver API shape them. Each returns the
// vendor's status. Handles, and CUDA's 64-bit device addresses, travel as pointers. Tests compare what is declared
// here with the vendors' headers.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string_view>

namespace hipjit::driver {

class Device;

using Size3 = std::array<unsigned, 3>;
using IpcBytes = std::array<std::byte, 64>;
using CaptureId = unsigned long long;

// Storage that is aligned for any argument, as device memory is.
struct alignas(256) AlignedBytes {
  std::array<std::byte, 256> bytes;
};

// A launch that has been checked.
struct KernelCall {
  void* function;
  Size3 grid, block;
  unsigned shared_bytes;
  void** arguments;
  std::string_view name{};  // for messages
};

// CUlaunchAttribute and CUlaunchConfig, which HIP copies.
struct LaunchAttribute {
  int id;
  alignas(8) std::array<unsigned, 16> value;
};
struct ExtendedLaunch {
  Size3 grid, block;
  unsigned shared_bytes;
  void* stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

// hipMemAccessDesc and CUmemAccessDesc, for a device that may read and write.
struct PoolAccess {
  int location_type = 1;
  int ordinal = 0;
  int flags = 3;
};

// Those that differ only in name: X(ours, HIP's, CUDA's, parameters...).
// clang-format off
#define HIPJIT_COMMON_CALLS(X) \
  X(synchronize, hipDeviceSynchronize, cuCtxSynchronize) \
  X(get_memory, hipMemGetInfo, cuMemGetInfo_v2, std::size_t* free, std::size_t* total) \
  X(get_state, hipDevicePrimaryCtxGetState, cuDevicePrimaryCtxGetState, int device, unsigned* flags, int* is_active) \
  X(can_access_peer, hipDeviceCanAccessPeer, cuDeviceCanAccessPeer, int*, int device, int peer) \
  X(load_module, hipModuleLoadData, cuModuleLoadData, void**, const void* code) \
  X(unload_module, hipModuleUnload, cuModuleUnload, void*) \
  X(get_function, hipModuleGetFunction, cuModuleGetFunction, void**, void* module, const char* symbol) \
  X(get_variable, hipModuleGetGlobal, cuModuleGetGlobal_v2, void**, std::size_t*, void* module, const char* symbol) \
  X(get_occupancy, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor, \
    int*, void* function, int threads, std::size_t shared) \
  X(launch, hipModuleLaunchKernel, cuLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned shared, void* stream, void** arguments, void** extra) \
  X(create_stream, hipStreamCreateWithFlags, cuStreamCreate, void**, unsigned flags) \
  X(destroy_stream, hipStreamDestroy, cuStreamDestroy_v2, void*) \
  X(synchronize_stream, hipStreamSynchronize, cuStreamSynchronize, void*) \
  X(query_stream, hipStreamQuery, cuStreamQuery, void*) \
  X(wait_for_event, hipStreamWaitEvent, cuStreamWaitEvent, void* stream, void* event, unsigned flags) \
  X(create_event, hipEventCreateWithFlags, cuEventCreate, void**, unsigned flags) \
  X(destroy_event, hipEventDestroy, cuEventDestroy_v2, void*) \
  X(record_event, hipEventRecord, cuEventRecord, void* event, void* stream) \
  X(synchronize_event, hipEventSynchronize, cuEventSynchronize, void*) \
  X(query_event, hipEventQuery, cuEventQuery, void*) \
  X(get_elapsed, hipEventElapsedTime, cuEventElapsedTime, float* milliseconds, void* start, void* stop) \
  X(allocate, hipMalloc, cuMemAlloc_v2, void**, std::size_t) \
  X(allocate_managed, hipMallocManaged, cuMemAllocManaged, void**, std::size_t, unsigned flags) \
  X(free, hipFree, cuMemFree_v2, void*) \
  X(allocate_in_stream, hipMallocAsync, cuMemAllocAsync, void**, std::size_t, void* stream) \
  X(free_in_stream, hipFreeAsync, cuMemFreeAsync, void*, void* stream) \
  X(get_pool, hipDeviceGetMemPool, cuDeviceGetMemPool, void** pool, int device) \
  X(set_pool_access, hipMemPoolSetAccess, cuMemPoolSetAccess, void* pool, const PoolAccess*, std::size_t count) \
  X(trim_pool, hipMemPoolTrimTo, cuMemPoolTrimTo, void* pool, std::size_t bytes_to_keep) \
  X(fill8, hipMemsetD8Async, cuMemsetD8Async, void*, unsigned char, std::size_t count, void* stream) \
  X(fill16, hipMemsetD16Async, cuMemsetD16Async, void*, unsigned short, std::size_t count, void* stream) \
  X(fill32, hipMemsetD32Async, cuMemsetD32Async, void*, unsigned, std::size_t count, void* stream) \
  X(register_host, hipHostRegister, cuMemHostRegister_v2, void*, std::size_t, unsigned flags) \
  X(unregister_host, hipHostUnregister, cuMemHostUnregister, void*) \
  X(get_device_pointer, hipHostGetDevicePointer, cuMemHostGetDevicePointer_v2, void**, void* host, unsigned flags) \
  X(get_pointer_attribute, hipPointerGetAttribute, cuPointerGetAttribute, void* value, int attribute, void*) \
  X(get_ipc_handle, hipIpcGetMemHandle, cuIpcGetMemHandle, IpcBytes*, void*) \
  X(open_ipc_handle, hipIpcOpenMemHandle, cuIpcOpenMemHandle_v2, void**, IpcBytes, unsigned flags) \
  X(close_ipc_handle, hipIpcCloseMemHandle, cuIpcCloseMemHandle, void*) \
  X(exchange_capture_mode, hipThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, int* mode) \
  X(begin_capture, hipStreamBeginCapture, cuStreamBeginCapture_v2, void* stream, int mode) \
  X(end_capture, hipStreamEndCapture, cuStreamEndCapture, void* stream, void** graph) \
  X(is_capturing, hipStreamIsCapturing, cuStreamIsCapturing, void* stream, int* status) \
  X(get_capture, hipStreamGetCaptureInfo_v2, cuStreamGetCaptureInfo_v2, void* stream, int* status, CaptureId*, \
    void** graph, void* const** dependencies, std::size_t* count) \
  X(set_capture_dependencies, hipStreamUpdateCaptureDependencies, cuStreamUpdateCaptureDependencies, void* stream, \
    void** dependencies, std::size_t count, unsigned flags) \
  X(create_graph, hipGraphCreate, cuGraphCreate, void**, unsigned flags) \
  X(get_nodes, hipGraphGetNodes, cuGraphGetNodes, void* graph, void** nodes, std::size_t* count) \
  X(destroy_graph, hipGraphDestroy, cuGraphDestroy, void*) \
  X(instantiate, hipGraphInstantiateWithFlags, cuGraphInstantiateWithFlags, void**, void* graph, unsigned long long) \
  X(destroy_exec, hipGraphExecDestroy, cuGraphExecDestroy, void*) \
  X(launch_exec, hipGraphLaunch, cuGraphLaunch, void* exec, void* stream)
// Likewise, but ROCm 5.2 has neither.
#define HIPJIT_NEWER_CALLS(X) \
  X(launch_cooperative, hipModuleLaunchCooperativeKernel, cuLaunchCooperativeKernel, void*, unsigned, unsigned, \
    unsigned, unsigned, unsigned, unsigned, unsigned shared, void* stream, void** arguments) \
  X(launch_extended, hipDrvLaunchKernelEx, cuLaunchKernelEx, const ExtendedLaunch*, void* function, void**, void**)
// clang-format on

template <class... Parameters>
using Call = std::function<int(Parameters...)>;

// One device's calls. A call that is empty is unsupported there.
struct Api {
#define HIPJIT_DECLARE(name, hip, cuda, ...) std::function<int(__VA_ARGS__)> name;
  HIPJIT_COMMON_CALLS(HIPJIT_DECLARE)
  HIPJIT_NEWER_CALLS(HIPJIT_DECLARE)
#undef HIPJIT_DECLARE

  // Each backend adapts these.
  Call<> reset;
  Call<unsigned*> get_flags;
  Call<unsigned> set_flags;
  Call<Device*> enable_peer;
  std::function<int(void* function, unsigned dynamic_bytes)> allow_shared_memory;  // empty where nothing is needed
  std::function<int(int* threads, void* function, std::size_t shared, int most)> suggest_block;
  std::function<int(void* to, const void* from, std::size_t bytes, void* stream)> copy;
  std::function<int(void** node, void* graph, void* const* after, std::size_t count, const KernelCall*)> add_kernel;
  std::function<int(void* exec, void* node, const KernelCall*)> update_kernel;

  // HIP alone has these.
  std::function<int(void* stream)> ordinal_of_stream;  // returns the ordinal, not a status
  Call<> synchronize_beside_captures;                  // waits as `synchronize` does, but breaks no capture
};

// No vendor's status: the call was not made.
inline constexpr int kDeclined = -1;

// Statuses and flags that both vendors number alike.
inline constexpr int kInvalidValue = 1;
inline constexpr int kOutOfMemory = 2;
inline constexpr int kNoBinaryForGpu = 209;
inline constexpr int kNotFound = 500;
inline constexpr int kNotReady = 600;
inline constexpr int kPeerAlreadyEnabled = 704;
inline constexpr int kCooperativeTooLarge = 720;
inline constexpr int kNotSupported = 801;
inline constexpr unsigned kSchedulingMask = 7;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventWithoutTiming = 2;
inline constexpr unsigned kHostPortableAndMapped = 3;
inline constexpr unsigned kIpcEnablesPeers = 1;
inline constexpr unsigned kAttachGlobally = 1;
inline constexpr int kCaptureRelaxed = 2;
inline constexpr int kCaptureActive = 1;
inline constexpr unsigned kReplaceDependencies = 1;
inline constexpr int kClusterAttribute = 4;
inline constexpr int kPointerDeviceOrdinal = 9;

}  // namespace hipjit::driver
