// Calls a function on edge values. Thread t of 256 gets one of each pair of the 16 values of its first two parameters.
// The values come from memory, so that no compiler folds the call.

template <class T> struct Tag {};
// Each result is written as numbers, and as bits where it is an integer.
struct Slot { double reals[2]; long long bits; };
struct Inputs { const double* reals; const long long* integers; };

template <class T> __device__ T make(Tag<T>, Inputs in, int i) { return T(in.integers[i]); }
__device__ bool make(Tag<bool>, Inputs in, int i) { return in.integers[i] & 1; }
__device__ double make(Tag<double>, Inputs in, int i) { return in.reals[i]; }
__device__ float make(Tag<float>, Inputs in, int i) { return float(in.reals[i]); }
__device__ float2 make(Tag<float2>, Inputs in, int i) { return make_float2(float(in.reals[i]), float(in.reals[(i + 5) % 16])); }
__device__ __half make(Tag<__half>, Inputs in, int i) { return __float2half(float(in.reals[i])); }
__device__ __hip_bfloat16 make(Tag<__hip_bfloat16>, Inputs in, int i) { return __float2bfloat16(float(in.reals[i])); }
__device__ __half2 make(Tag<__half2>, Inputs in, int i) { return __halves2half2(make(Tag<__half>(), in, i), make(Tag<__half>(), in, (i + 5) % 16)); }
__device__ __hip_bfloat162 make(Tag<__hip_bfloat162>, Inputs in, int i) {
  return __halves2bfloat162(make(Tag<__hip_bfloat16>(), in, i), make(Tag<__hip_bfloat16>(), in, (i + 5) % 16));
}

template <class T> __device__ void put(Slot& slot, T value) { slot.bits = (long long)value; }
__device__ void put(Slot& slot, double value) { slot.reals[0] = value; }
__device__ void put(Slot& slot, float value) { slot.reals[0] = value; }
__device__ void put(Slot& slot, __half value) { slot.reals[0] = __half2float(value); }
__device__ void put(Slot& slot, __hip_bfloat16 value) { slot.reals[0] = __bfloat162float(value); }
__device__ void put(Slot& slot, float2 value) { slot.reals[0] = value.x, slot.reals[1] = value.y; }
__device__ void put(Slot& slot, __half2 value) { slot.reals[0] = __low2float(value), slot.reals[1] = __high2float(value); }
__device__ void put(Slot& slot, __hip_bfloat162 value) { slot.reals[0] = __low2float(value), slot.reals[1] = __high2float(value); }

template <class A, class B> struct IsSame { static constexpr bool value = false; };
template <class A> struct IsSame<A, A> { static constexpr bool value = true; };

#define VALUE(T, n) make(Tag<T>(), in, n == 0 ? t % 16 : n == 1 ? t / 16 : (t * (2 * n + 1) + t / 16) % 16)
// A pointer's target, which an atomic function needs in global memory.
#define TARGET(T, n) T* p##n = (T*)(memory + 4 * t + n); *p##n = VALUE(T, n);
#define CASE(name) extern "C" __global__ void name(const double* reals, const long long* integers, long long* memory, Slot* all) { \
  const Inputs in{reals, integers}; const int t = threadIdx.x; Slot* out = all + 5 * t; (void)in; (void)out;
