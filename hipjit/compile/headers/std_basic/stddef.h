// hipjit's <stddef.h>. The compilers have size_t built in.
#pragma once

#if !defined(__HIPRTC_PTRDIFF_T_IS_LONG_LONG__)
typedef long ptrdiff_t;
#endif
#ifdef __HIPJIT_HOST__
struct __hipjit_max_align {
  long long __integer;
  long double __floating;
};
#else
struct alignas(16) __hipjit_max_align {
  char __bytes[32];
};
#endif
typedef __hipjit_max_align max_align_t;

#ifndef NULL
#define NULL nullptr
#endif
#ifndef offsetof
#ifdef __CUDACC_RTC__
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#else
#define offsetof(type, member) __builtin_offsetof(type, member)
#endif
#endif
