// The declarations of HIP's module API and CUDA's driver API that we keep. Tests compare them with the vendors'
// headers.
#pragma once

#include <cstddef>

namespace hipjit::driver {

// What the two have in common. Handles, and CUDA's 64-bit device addresses, travel as pointers.
struct GpuApi {
  int (*init)(unsigned);
  int (*get_device_count)(int*);
  int (*get_attribute)(int*, int attribute, int device);
  int (*get_name)(char*, int size, int device);
  int (*synchronize)();
  int (*load_module)(void**, const void*);
  int (*unload_module)(void*);
  int (*get_function)(void**, void*, const char*);
  int (*launch)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**);
  int (*create_stream)(void**, unsigned flags);
  int (*destroy_stream)(void*);
  int (*synchronize_stream)(void*);
  int (*allocate)(void**, std::size_t);
  int (*free)(void*);
  int (*copy_to_device)(void*, const void*, std::size_t);
  int (*copy_to_host)(void*, const void*, std::size_t);
};

inline constexpr int kOutOfMemory = 2;  // in both

// Each is followed by those for y and z where there are three.
struct LimitAttributes {
  int shared_bytes, threads, block_x, grid_x, warp_size;
};

namespace hip {
// The same from ROCm 5.2 to 7.
inline constexpr LimitAttributes kLimits{74, 56, 26, 29, 87};
// Of gcnArchName in hipDeviceProp_t. hipGetDeviceProperties keeps the old layout in every release.
inline constexpr std::size_t kArchOffset = 396;
inline constexpr std::size_t kArchOffsetR0600 = 1160;
}  // namespace hip

namespace cuda {
inline constexpr LimitAttributes kLimits{97, 1, 2, 5, 10};  // shared memory: what a kernel may opt in to
inline constexpr int kCapabilityMajor = 75;
inline constexpr int kCapabilityMinor = 76;
inline constexpr int kFunctionMaxDynamicShared = 8;
}  // namespace cuda

}  // namespace hipjit::driver
