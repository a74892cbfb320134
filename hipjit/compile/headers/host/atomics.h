// Atomic operations. Each returns the old value.
#pragma once

// clang-format off
namespace __hipjit {

template <class T, class Change> __HIPJIT_UNCHECKED T update(T* address, Event event, Change change) {
  __HIPJIT_TELL(event, address, sizeof(T));
  T old, next;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  do next = change(old);
  while (!__atomic_compare_exchange(address, &old, &next, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
  return old;
}

template <class T> struct Same { typedef T type; };

}  // namespace __hipjit

#define __HIPJIT_VALUE typename __hipjit::Same<T>::type
#define __HIPJIT_ONE(name, event, result) \
  template <class T> T name(T* address, __HIPJIT_VALUE value) { return __hipjit::update(address, __hipjit::Event::event, [=](T old) { return T(result); }); }
#define __HIPJIT_ATOMIC(name, event, result) __HIPJIT_ONE(name, event, result) __HIPJIT_ONE(name##_block, event, result) __HIPJIT_ONE(name##_system, event, result)
__HIPJIT_OPTIONAL
__HIPJIT_ATOMIC(atomicAdd, kAtomicSum, old + value)
__HIPJIT_ATOMIC(atomicSub, kAtomicSum, old - value)
__HIPJIT_ATOMIC(atomicExch, kAtomic, ((void)old, value))
__HIPJIT_ATOMIC(atomicMin, kAtomic, value < old || old != old ? value : old)
__HIPJIT_ATOMIC(atomicMax, kAtomic, value > old || old != old ? value : old)
__HIPJIT_ATOMIC(atomicAnd, kAtomic, old & value)
__HIPJIT_ATOMIC(atomicOr, kAtomic, old | value)
__HIPJIT_ATOMIC(atomicXor, kAtomic, old ^ value)
__HIPJIT_ATOMIC(atomicInc, kAtomicSum, old >= value ? 0 : old + 1)
__HIPJIT_ATOMIC(atomicDec, kAtomicSum, old == 0 || old > value ? value : old - 1)
__HIPJIT_ONE(unsafeAtomicAdd, kAtomicSum, old + value) __HIPJIT_ONE(safeAtomicAdd, kAtomicSum, old + value)
__HIPJIT_ONE(unsafeAtomicMin, kAtomic, value < old ? value : old) __HIPJIT_ONE(safeAtomicMin, kAtomic, value < old ? value : old)
__HIPJIT_ONE(unsafeAtomicMax, kAtomic, value > old ? value : old) __HIPJIT_ONE(safeAtomicMax, kAtomic, value > old ? value : old)
inline void atomicAddNoRet(float* address, float value) { atomicAdd(address, value); }

template <class T> T atomicCAS(T* address, __HIPJIT_VALUE expected, __HIPJIT_VALUE value) {
  __atomic_compare_exchange(address, &expected, &value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  return expected;
}
template <class T> T atomicCAS_system(T* address, __HIPJIT_VALUE expected, __HIPJIT_VALUE value) { return atomicCAS(address, expected, value); }
__HIPJIT_END_OPTIONAL
#undef __HIPJIT_ATOMIC
#undef __HIPJIT_ONE
#undef __HIPJIT_VALUE
// clang-format on
