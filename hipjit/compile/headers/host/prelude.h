// HIP's kernel language for a plain C++ compiler. It includes no system header: that keeps a compile quick, and its
// entry free of hundreds of dependencies. What is not declared here is a compile error. The system's headers may
// follow it, so it declares the C library's functions as that does, and their other overloads as templates, which give
// way to those of namespace std.
#pragma once
#pragma GCC system_header

#define __HIPCC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __HIPJIT_HOST__ 1
// Sources choose their warp's width by these.
#define __AMDGCN_WAVEFRONT_SIZE__ __HIPJIT_WARP_SIZE
#define __AMDGCN_WAVEFRONT_SIZE __HIPJIT_WARP_SIZE
#if __HIPJIT_WARP_SIZE == 64
#define __GFX9__ 1
#endif

// compile/host/kernels.cc replaces the two marks. It also replaces __noinline__, which as a macro would break
// the standard library.
#define __global__ __hipjit_global
#define __launch_bounds__(...) __hipjit_bounds(__VA_ARGS__)
// A block runs on one thread of the system, and no two blocks on one thread at once.
// Kernels read shared arrays as vectors, and thread-local ones are not aligned for that by themselves.
#define __shared__ __attribute__((aligned(64))) thread_local
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

extern "C" {
int printf(const char*, ...);
void* memcpy(void*, const void*, size_t) noexcept;
void* memset(void*, int, size_t) noexcept;
}

// clang-format off
#include "../first/hipjit_index_names.h"
#include "../first/hipjit_integers.h"
#include "optional.h"
#include "vectors.h"
#include "runtime.h"
#include "atomics.h"
#include "bits.h"
#include "math.h"
#include "special_math.h"
#include "conversions.h"
#include "warp.h"
// clang-format on

#ifndef __clang__
// GCC would ignore it, and leave a scalar.
#pragma GCC poison ext_vector_type __ext_vector_type__
#define __builtin_assume(condition) ((void)0)
#endif

typedef void __hipjit_prelude_end;
