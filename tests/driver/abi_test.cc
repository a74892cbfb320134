// Compares the declarations that hipjit keeps with the vendors' own headers.
#include <gtest/gtest.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include "hipjit/driver/gpu_api.h"
#include "hipjit/toolchain/comgr.h"
#include "hipjit/toolchain/rtc_library.h"

#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
#else
#include <amd_comgr.h>
#endif
#if __has_include("cuda_headers/nvrtc.h")
#define HIPJIT_HAS_CUDA_HEADERS
#include "cuda_headers/cuda.h"
#include "cuda_headers/nvrtc.h"
#endif

namespace hipjit::driver {
namespace {

// The same number of parameters and the same sizes, and none that travels in a floating-point register.
template <class R, class... A, class S, class... B>
constexpr bool same_abi(R (* /*ours*/)(A...), S (* /*theirs*/)(B...)) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the sizes of the parameters, pointers among them
  return sizeof(R) == sizeof(S) && ((sizeof(A) == sizeof(B) && !std::is_floating_point_v<B>) && ...);
}
#define SAME(ours, theirs) EXPECT_TRUE(same_abi(decltype(ours){}, static_cast<decltype(&(theirs))>(nullptr)))
#define SAME_RTC(prefix)                                        \
  SAME(RtcApi::create_program, prefix##CreateProgram);          \
  SAME(RtcApi::destroy_program, prefix##DestroyProgram);        \
  SAME(RtcApi::add_name_expression, prefix##AddNameExpression); \
  SAME(RtcApi::compile_program, prefix##CompileProgram);        \
  SAME(RtcApi::get_lowered_name, prefix##GetLoweredName);       \
  SAME(RtcApi::get_error_string, prefix##GetErrorString);       \
  SAME(RtcApi::GetSize{}, prefix##GetProgramLogSize);           \
  SAME(RtcApi::GetBytes{}, prefix##GetProgramLog)

void expect_limits(const LimitAttributes& ours, std::array<int, 9> theirs) {
  EXPECT_EQ(theirs, (std::array{ours.shared_bytes, ours.threads, ours.block_x, ours.block_x + 1, ours.block_x + 2,
                                ours.grid_x, ours.grid_x + 1, ours.grid_x + 2, ours.warp_size}));
}

TEST(Abi, Hip) {
  SAME(GpuApi::init, hipInit);
  SAME(GpuApi::get_device_count, hipGetDeviceCount);
  SAME(GpuApi::get_attribute, hipDeviceGetAttribute);
  SAME(GpuApi::get_name, hipDeviceGetName);
  SAME(GpuApi::synchronize, hipDeviceSynchronize);
  SAME(GpuApi::load_module, hipModuleLoadData);
  SAME(GpuApi::unload_module, hipModuleUnload);
  SAME(GpuApi::get_function, hipModuleGetFunction);
  SAME(GpuApi::launch, hipModuleLaunchKernel);
  SAME(GpuApi::create_stream, hipStreamCreateWithFlags);
  SAME(GpuApi::destroy_stream, hipStreamDestroy);
  SAME(GpuApi::synchronize_stream, hipStreamSynchronize);
  SAME(GpuApi::free, hipFree);
  SAME(GpuApi::copy_to_device, hipMemcpyHtoD);
  SAME(GpuApi::copy_to_host, hipMemcpyDtoH);
  EXPECT_EQ(kOutOfMemory, hipErrorOutOfMemory);
  EXPECT_EQ(offsetof(hipDeviceProp_t, gcnArchName), HIP_VERSION_MAJOR < 6 ? hip::kArchOffset : hip::kArchOffsetR0600);
  expect_limits(
      hip::kLimits,
      {hipDeviceAttributeMaxSharedMemoryPerBlock, hipDeviceAttributeMaxThreadsPerBlock, hipDeviceAttributeMaxBlockDimX,
       hipDeviceAttributeMaxBlockDimY, hipDeviceAttributeMaxBlockDimZ, hipDeviceAttributeMaxGridDimX,
       hipDeviceAttributeMaxGridDimY, hipDeviceAttributeMaxGridDimZ, hipDeviceAttributeWarpSize});
}

TEST(Abi, HipRtcAndComgr) {
  SAME_RTC(hiprtc);
  SAME(Comgr::Api::get_isa_count, amd_comgr_get_isa_count);
  SAME(Comgr::Api::get_isa_name, amd_comgr_get_isa_name);
  SAME(Comgr::Api::get_isa_metadata, amd_comgr_get_isa_metadata);
  SAME(Comgr::Api::destroy_metadata, amd_comgr_destroy_metadata);
}

TEST(Abi, CudaAndNvrtc) {
#ifdef HIPJIT_HAS_CUDA_HEADERS
  SAME_RTC(nvrtc);
  SAME(GpuApi::init, cuInit);
  SAME(GpuApi::get_device_count, cuDeviceGetCount);
  SAME(GpuApi::get_attribute, cuDeviceGetAttribute);
  SAME(GpuApi::get_name, cuDeviceGetName);
  SAME(GpuApi::synchronize, cuCtxSynchronize);
  SAME(GpuApi::load_module, cuModuleLoadData);
  SAME(GpuApi::unload_module, cuModuleUnload);
  SAME(GpuApi::get_function, cuModuleGetFunction);
  SAME(GpuApi::launch, cuLaunchKernel);
  SAME(GpuApi::create_stream, cuStreamCreate);
  SAME(GpuApi::destroy_stream, cuStreamDestroy_v2);
  SAME(GpuApi::synchronize_stream, cuStreamSynchronize);
  SAME(GpuApi::allocate, cuMemAlloc_v2);
  SAME(GpuApi::free, cuMemFree_v2);
  SAME(GpuApi::copy_to_device, cuMemcpyHtoD_v2);
  SAME(GpuApi::copy_to_host, cuMemcpyDtoH_v2);
  EXPECT_EQ(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cuda::kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(cuda::kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_EQ(cuda::kFunctionMaxDynamicShared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  expect_limits(cuda::kLimits, {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                                CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
                                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
                                CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
                                CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, CU_DEVICE_ATTRIBUTE_WARP_SIZE});
#else
  GTEST_SKIP() << "CUDA's headers are not installed";
#endif
}

}  // namespace
}  // namespace hipjit::driver
