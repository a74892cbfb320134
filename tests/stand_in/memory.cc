#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tests/stand_in/state.h"

using namespace stand_in;

namespace {

template <class T>
hipError_t fill(void* to, T value, std::size_t count, hipStream_t stream) {
  LOCKED;
  return is_usable(stream) ? (std::fill_n(static_cast<T*>(to), count, value), hipSuccess) : fail(hipErrorInvalidValue);
}

}  // namespace

hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total) {
  return *free = kMemoryBytes - current(), *total = kMemoryBytes, hipSuccess;
}

hipError_t hipMalloc(void** memory, std::size_t size) {
  LOCKED;
  if (size > kMemoryBytes) return fail(hipErrorOutOfMemory);
  return *memory = keep(std::shared_ptr<void>(std::malloc(size), std::free)), hipSuccess;
}
hipError_t hipFree(void* memory) { return drop(memory); }

hipError_t hipMallocAsync(void** memory, std::size_t size, hipStream_t stream) {
  LOCKED;
  return is_usable(stream) ? hipMalloc(memory, size) : fail(hipErrorInvalidValue);
}
hipError_t hipFreeAsync(void* memory, hipStream_t stream) {
  LOCKED;
  return is_usable(stream) ? drop(memory) : fail(hipErrorInvalidValue);
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t size, hipMemcpyKind kind, hipStream_t stream) {
  LOCKED;
  if (kind != hipMemcpyDefault || !is_usable(stream)) return fail(hipErrorInvalidValue);
  return std::memcpy(to, from, size), hipSuccess;
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, std::size_t count, hipStream_t stream) {
  return fill(to, value, count, stream);
}
hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, std::size_t count, hipStream_t stream) {
  return fill(to, value, count, stream);
}
hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, std::size_t count, hipStream_t stream) {
  return fill(to, value, count, stream);
}

hipError_t hipHostRegister(void* host, std::size_t, unsigned flags) {
  LOCKED;
  if (flags != (hipHostRegisterPortable | hipHostRegisterMapped)) return fail(hipErrorInvalidValue);
  return keep(std::shared_ptr<void>(host, [](void*) {})), hipSuccess;
}
hipError_t hipHostUnregister(void* host) { return drop(host); }
hipError_t hipHostGetDevicePointer(void** pointer, void* host, unsigned flags) {
  LOCKED;
  return is_live(host) && flags == 0 ? (*pointer = host, hipSuccess) : fail(hipErrorInvalidValue);
}

// Unlike the real one, it lets the owning process open the handle.
hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* memory) {
  LOCKED;
  if (!is_live(memory)) return fail(hipErrorInvalidValue);
  return std::memcpy(&handle->reserved[56], static_cast<void*>(&memory), sizeof memory), hipSuccess;
}
hipError_t hipIpcCloseMemHandle(void* memory) { return drop(static_cast<char*>(memory) + 1); }
