// hipjit's <hip/hip_runtime.h>. hipRTC and the host have the kernel language built in; NVRTC needs HIP's names.
#pragma once

#ifdef __CUDACC_RTC__

#include "../hipjit_index_names.h"

// A shuffle waits for the whole warp, as in HIP's own headers for NVIDIA. A vote counts the lanes that are there.
#define __shfl(...) __shfl_sync(0xffffffff, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(0xffffffff, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(0xffffffff, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(0xffffffff, __VA_ARGS__)
#define __ballot(...) static_cast<unsigned long long>(__ballot_sync(__activemask(), __VA_ARGS__))
#define __any(...) __any_sync(__activemask(), __VA_ARGS__)
#define __all(...) __all_sync(__activemask(), __VA_ARGS__)

typedef int int32_t;
typedef long long int64_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;

#endif
