// Vector types, with HIP's sizes and alignments and its arithmetic on each element.
#pragma once

// clang-format off
template <class T, unsigned N> struct HIP_vector_type;

#define __HIPJIT_VECTOR(N, alignment, ...) \
  template <class T> struct alignas(alignment * sizeof(T)) HIP_vector_type<T, N> { \
    typedef T value_type; \
    T __VA_ARGS__; \
    HIP_vector_type() = default;
__HIPJIT_VECTOR(1, 1, x)
  constexpr HIP_vector_type(T a) : x(a) {}
};
__HIPJIT_VECTOR(2, 2, x, y)
  constexpr explicit HIP_vector_type(T a) : x(a), y(a) {}
  template <class A, class B> constexpr HIP_vector_type(A a, B b) : x(T(a)), y(T(b)) {}
};
__HIPJIT_VECTOR(3, 1, x, y, z)
  constexpr explicit HIP_vector_type(T a) : x(a), y(a), z(a) {}
  template <class A, class B, class C> constexpr HIP_vector_type(A a, B b, C c) : x(T(a)), y(T(b)), z(T(c)) {}
};
__HIPJIT_VECTOR(4, 4, x, y, z, w)
  constexpr explicit HIP_vector_type(T a) : x(a), y(a), z(a), w(a) {}
  template <class A, class B, class C, class D> constexpr HIP_vector_type(A a, B b, C c, D d) : x(T(a)), y(T(b)), z(T(c)), w(T(d)) {}
};
#undef __HIPJIT_VECTOR

#define __HIPJIT_V HIP_vector_type<T, N>
#define __HIPJIT_SCALAR typename HIP_vector_type<T, N>::value_type
#define __HIPJIT_OPERATOR(op) \
  template <class T, unsigned N> __HIPJIT_V& operator op##=(__HIPJIT_V& a, __HIPJIT_V b) { \
    for (unsigned i = 0; i < N; ++i) reinterpret_cast<T*>(&a)[i] op##= reinterpret_cast<T*>(&b)[i]; \
    return a; \
  } \
  template <class T, unsigned N> __HIPJIT_V& operator op##=(__HIPJIT_V& a, __HIPJIT_SCALAR b) { return a op##= __HIPJIT_V(b); } \
  template <class T, unsigned N> __HIPJIT_V operator op(__HIPJIT_V a, __HIPJIT_V b) { return a op##= b; } \
  template <class T, unsigned N> __HIPJIT_V operator op(__HIPJIT_V a, __HIPJIT_SCALAR b) { return a op##= b; } \
  template <class T, unsigned N> __HIPJIT_V operator op(__HIPJIT_SCALAR a, __HIPJIT_V b) { return __HIPJIT_V(a) op b; }
__HIPJIT_OPERATOR(+) __HIPJIT_OPERATOR(-) __HIPJIT_OPERATOR(*) __HIPJIT_OPERATOR(/) __HIPJIT_OPERATOR(%)
__HIPJIT_OPERATOR(&) __HIPJIT_OPERATOR(|) __HIPJIT_OPERATOR(^) __HIPJIT_OPERATOR(<<) __HIPJIT_OPERATOR(>>)
template <class T, unsigned N> __HIPJIT_V operator-(__HIPJIT_V a) { return a * T(-1); }
template <class T, unsigned N> bool operator==(__HIPJIT_V a, __HIPJIT_V b) {
  for (unsigned i = 0; i < N; ++i) {
    if (reinterpret_cast<T*>(&a)[i] != reinterpret_cast<T*>(&b)[i]) return false;
  }
  return true;
}
template <class T, unsigned N> bool operator!=(__HIPJIT_V a, __HIPJIT_V b) { return !(a == b); }
#undef __HIPJIT_OPERATOR
#undef __HIPJIT_SCALAR
#undef __HIPJIT_V

#define __HIPJIT_NAME(name, T, N, parameters, ...) \
  typedef HIP_vector_type<T, N> name##N; \
  constexpr name##N make_##name##N parameters { return {__VA_ARGS__}; }
#define __HIPJIT_NAMES(name, T) \
  __HIPJIT_NAME(name, T, 1, (T x), x) __HIPJIT_NAME(name, T, 2, (T x, T y), x, y) \
  __HIPJIT_NAME(name, T, 3, (T x, T y, T z), x, y, z) __HIPJIT_NAME(name, T, 4, (T x, T y, T z, T w), x, y, z, w)
__HIPJIT_OPTIONAL
__HIPJIT_NAMES(char, char) __HIPJIT_NAMES(uchar, unsigned char) __HIPJIT_NAMES(short, short)
__HIPJIT_NAMES(ushort, unsigned short) __HIPJIT_NAMES(int, int) __HIPJIT_NAMES(uint, unsigned) __HIPJIT_NAMES(long, long)
__HIPJIT_NAMES(ulong, unsigned long) __HIPJIT_NAMES(longlong, long long) __HIPJIT_NAMES(ulonglong, unsigned long long)
__HIPJIT_NAMES(float, float) __HIPJIT_NAMES(double, double)
__HIPJIT_END_OPTIONAL
#undef __HIPJIT_NAMES
#undef __HIPJIT_NAME

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned a = 1, unsigned b = 1, unsigned c = 1) : x(a), y(b), z(c) {}
};
// clang-format on
