// The traits that hipRTC before ROCm 7 has built in: for it, what they lack; for other compilers, all of them.
#pragma once

// clang-format off
namespace std {

#if defined(__HIPCC_RTC__) && HIP_VERSION_MAJOR < 7
#define __HIPJIT_HAS_BUILTIN_TRAITS
#else
template <class T, T V> struct integral_constant {
  static constexpr T value = V;
  typedef T value_type;
  typedef integral_constant type;
  constexpr operator T() const { return V; }
  constexpr T operator()() const { return V; }
};
template <bool B> using bool_constant = integral_constant<bool, B>;
typedef bool_constant<true> true_type;
typedef bool_constant<false> false_type;
template <bool B, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };
template <class T, class U> struct is_same : false_type {};
template <class T> struct is_same<T, T> : true_type {};
template <class T> struct is_integral : false_type {};
template <class T> struct is_floating_point : false_type {};
template <class T> struct is_arithmetic : false_type {};
template <class T, bool = is_arithmetic<T>::value> struct is_signed : false_type {};
template <class T> struct is_signed<T, true> : bool_constant<(T(-1) < T(0))> {};
#endif

#define __HIPJIT_MEMBER(trait, T) template <> struct trait<T> : true_type {}; template <> struct is_arithmetic<T> : true_type {};
#ifndef __HIPJIT_HAS_BUILTIN_TRAITS
__HIPJIT_MEMBER(is_integral, bool) __HIPJIT_MEMBER(is_integral, char) __HIPJIT_MEMBER(is_integral, wchar_t)
__HIPJIT_MEMBER(is_integral, signed char) __HIPJIT_MEMBER(is_integral, unsigned char)
__HIPJIT_MEMBER(is_integral, short) __HIPJIT_MEMBER(is_integral, unsigned short)
__HIPJIT_MEMBER(is_integral, int) __HIPJIT_MEMBER(is_integral, unsigned)
__HIPJIT_MEMBER(is_integral, long) __HIPJIT_MEMBER(is_integral, unsigned long)
__HIPJIT_MEMBER(is_integral, long long) __HIPJIT_MEMBER(is_integral, unsigned long long)
__HIPJIT_MEMBER(is_floating_point, float) __HIPJIT_MEMBER(is_floating_point, double)
__HIPJIT_MEMBER(is_floating_point, long double)
#endif
__HIPJIT_MEMBER(is_integral, char16_t) __HIPJIT_MEMBER(is_integral, char32_t)
#undef __HIPJIT_MEMBER

#define __HIPJIT_IGNORES_QUALIFIERS(trait) \
  template <class T> struct trait<const T> : trait<T> {}; \
  template <class T> struct trait<volatile T> : trait<T> {}; \
  template <class T> struct trait<const volatile T> : trait<T> {};
__HIPJIT_IGNORES_QUALIFIERS(is_integral)
__HIPJIT_IGNORES_QUALIFIERS(is_floating_point)
__HIPJIT_IGNORES_QUALIFIERS(is_arithmetic)

template <class T> struct is_pointer : false_type {};
template <class T> struct is_pointer<T*> : true_type {};
__HIPJIT_IGNORES_QUALIFIERS(is_pointer)
template <class T> struct is_void : is_same<T, void> {};
__HIPJIT_IGNORES_QUALIFIERS(is_void)
template <class T> struct is_null_pointer : is_same<T, decltype(nullptr)> {};
__HIPJIT_IGNORES_QUALIFIERS(is_null_pointer)
#undef __HIPJIT_IGNORES_QUALIFIERS

template <class T> __host__ __device__ T&& __hipjit_value(int);
template <class T> __host__ __device__ T __hipjit_value(long);
template <class T> __host__ __device__ decltype(__hipjit_value<T>(0)) declval() noexcept;

#ifndef __HIPJIT_HAS_BUILTIN_TRAITS
template <class T> struct is_scalar
    : bool_constant<is_arithmetic<T>::value || is_pointer<T>::value || is_null_pointer<T>::value || __is_enum(T)> {};
template <class To> __host__ __device__ void __hipjit_take(To);
template <class From, class To> __host__ __device__ decltype(__hipjit_take<To>(declval<From>()), true_type()) __hipjit_converts(int);
template <class From, class To> __host__ __device__ bool_constant<is_void<From>::value && is_void<To>::value> __hipjit_converts(long);
template <class From, class To> struct is_convertible : decltype(__hipjit_converts<From, To>(0)) {};
#endif

}  // namespace std
// clang-format on
