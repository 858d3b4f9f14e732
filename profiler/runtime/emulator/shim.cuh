// CUDA's names, and the prelude's PTX block, for the host compiler. It is compiled after kernel_runtime.h and
// half_floats.h and before the prelude, and includes nothing, which keeps a small kernel's build short.
// Beside what generated kernels use, it has the everyday names that a hand-edited kernel is likely to.

#define FUSESCOPE_EMULATOR

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__
#define __shared__ static  // blocks run one at a time, except in a cluster
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __restrict__
#define __align__(bytes) alignas(bytes)

static fusescope::emulator::KernelRuntime* emulated;

#define threadIdx (emulated->thread)
#define blockIdx (emulated->block)
#define blockDim (emulated->block_size)
#define gridDim (emulated->grid_size)

// Becomes whichever pointer a kernel's parameter is.
struct KernelParameter {
  void* address;
  template <typename T>
  operator T*() const {
    return static_cast<T*>(address);
  }
};

// Copied through a member, since Clang does not check the alignment of a trivial copy.
template <int Bytes>
struct alignas(Bytes) VectorWords {
  struct {
    unsigned each[Bytes / 4];
  } words;

  VectorWords() = default;
  VectorWords(const VectorWords& other) : words(other.words) {}
  void operator=(const VectorWords& other) { words = other.words; }
};
using uint2 = VectorWords<8>;
using uint4 = VectorWords<16>;

struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};
inline float2 make_float2(float x, float y) { return {x, y}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

template <typename T>
inline T __ldg(const T* from) {
  return *from;
}

#define memcpy __builtin_memcpy

// ---- Threads ----

#define __syncthreads() static_cast<void>(emulated->block_barrier(__LINE__, false))
#define __syncthreads_or(vote) emulated->block_barrier(__LINE__, vote)

inline void __syncwarp(unsigned mask = ~0u) { emulated->warp_exchange(mask, 0, threadIdx.x % 32); }

template <typename T>
inline T __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof(T));
  bits = emulated->warp_exchange(mask, bits, threadIdx.x % 32 / width * width + (lane & (width - 1)));
  memcpy(&value, &bits, sizeof(T));
  return value;
}
template <typename T>
inline T __shfl_xor_sync(unsigned mask, T value, int lane_mask) {
  return __shfl_sync(mask, value, threadIdx.x ^ lane_mask);
}
// A thread with no neighbour that far away keeps its own value.
template <typename T>
inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const unsigned lane = threadIdx.x % width;
  return __shfl_sync(mask, value, lane + delta < unsigned(width) ? lane + delta : lane, width);
}
template <typename T>
inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const unsigned lane = threadIdx.x % width;
  return __shfl_sync(mask, value, lane >= delta ? lane - delta : lane, width);
}

// The lanes of `mask` that gave `wanted`. A warp runs until it waits for its block, so warps can share the array.
inline unsigned lanes_giving(unsigned mask, unsigned long long value, unsigned long long wanted) {
  static unsigned long long given[32];
  static unsigned present;
  const unsigned lane = threadIdx.x % 32;
  given[lane] = value;
  present |= 1u << lane;
  __syncwarp(mask);
  unsigned lanes = 0;
  for (unsigned i = 0; i < 32; ++i) lanes |= unsigned{given[i] == wanted} << i;
  lanes &= mask & present;
  __syncwarp(mask);
  present &= ~(1u << lane);
  return lanes;
}
inline unsigned __ballot_sync(unsigned mask, bool vote) { return lanes_giving(mask, vote, true); }
inline unsigned __match_any_sync(unsigned mask, unsigned long long value) { return lanes_giving(mask, value, value); }
inline bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0; }
inline bool __all_sync(unsigned mask, bool vote) { return __ballot_sync(mask, !vote) == 0; }

// One thread runs at a time, so these need nothing from the processor.
inline void __threadfence() {}
inline unsigned atomicInc(unsigned* counter, unsigned limit) {
  const unsigned old = *counter;
  *counter = old >= limit ? 0 : old + 1;
  return old;
}
#define ATOMIC(name, result)           \
  template <typename T>                \
  inline T name(T* place, T value) {   \
    const T old = *place;              \
    *place = result;                   \
    return old;                        \
  }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicMax, old < value ? value : old)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicOr, old | value)
#undef ATOMIC
template <typename T>
inline T atomicCAS(T* place, T expected, T value) {
  const T old = *place;
  if (old == expected) *place = value;
  return old;
}
inline void __nanosleep(unsigned) {}

inline void __trap() { emulated->trap(); }

// ---- Arithmetic ----

#define UNARY(name)                                                \
  inline float name(float a) { return __builtin_##name##f(a); }    \
  inline float name##f(float a) { return __builtin_##name##f(a); } \
  inline double name(double a) { return __builtin_##name(a); }
#define BINARY(name)                                                           \
  inline float name(float a, float b) { return __builtin_##name##f(a, b); }    \
  inline float name##f(float a, float b) { return __builtin_##name##f(a, b); } \
  inline double name(double a, double b) { return __builtin_##name(a, b); }

// clang-format off
UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(sqrt)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(erf) UNARY(erfc) UNARY(lgamma)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh) UNARY(cosh) UNARY(tanh)
UNARY(asinh) UNARY(acosh) UNARY(atanh) UNARY(round) UNARY(nearbyint) UNARY(cbrt)
BINARY(pow) BINARY(fmod) BINARY(fmax) BINARY(fmin) BINARY(atan2) BINARY(copysign) BINARY(hypot)

#undef UNARY
#undef BINARY

inline float rsqrt(float a) { return 1 / sqrt(a); }
inline double rsqrt(double a) { return 1 / sqrt(a); }
// clang-format on
inline float rsqrtf(float a) { return rsqrt(a); }
inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline float __expf(float a) { return exp(a); }
inline float __logf(float a) { return log(a); }
// A GPU multiplies by a rounded reciprocal. Doing so here shows the kernels that cannot bear that.
inline float quick_divide(float a, float b) {
  return a * __builtin_bit_cast(double, __builtin_bit_cast(unsigned long long, 1.0 / b) >> 29 << 29);
}
inline float __fdividef(float a, float b) { return quick_divide(a, b); }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __frcp_rn(float a) { return 1 / a; }
inline float __fsqrt_rn(float a) { return sqrt(a); }
inline float __frsqrt_rn(float a) { return rsqrt(a); }
inline float __saturatef(float a) { return fmin(fmax(a, 0.0f), 1.0f); }
inline float __powf(float a, float b) { return pow(a, b); }
inline float __log2f(float a) { return log2(a); }
inline float __sinf(float a) { return sin(a); }
inline float __cosf(float a) { return cos(a); }
inline float normcdff(float a) { return erfc(a * -0.70710678f) / 2; }
inline bool isnan(double a) { return a != a; }
inline bool isinf(double a) { return __builtin_isinf(a); }
inline bool isfinite(double a) { return __builtin_isfinite(a); }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline int __float_as_int(float a) { return __builtin_bit_cast(int, a); }
inline unsigned __float_as_uint(float a) { return __builtin_bit_cast(unsigned, a); }
// These saturate, and give 0 for NaN.
inline int __float2int_rz(float a) { return a != a ? 0 : fmin(fmax(double(a), -0x1p31), 0x1p31 - 1); }
inline int __float2int_rn(float a) { return __float2int_rz(rint(a)); }
inline int __float2int_rd(float a) { return __float2int_rz(floor(a)); }
inline int __float2int_ru(float a) { return __float2int_rz(ceil(a)); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __clz(unsigned bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((static_cast<unsigned long long>(high) << 32 | low) >> shift % 32);
}

template <typename A, typename B>
inline auto min(A a, B b) {
  return b < a ? b : a;
}
template <typename A, typename B>
inline auto max(A a, B b) {
  return a < b ? b : a;
}

// ---- What the prelude writes in PTX ----

inline unsigned pack_bf16(float low, float high) {
  return fusescope::emulator::to_bf16(low) | unsigned{fusescope::emulator::to_bf16(high)} << 16;
}
inline unsigned pack_f16(float low, float high) {
  return fusescope::emulator::to_f16(low) | unsigned{fusescope::emulator::to_f16(high)} << 16;
}
inline float unpack_f16(unsigned short bits) { return fusescope::emulator::from_f16(bits); }

inline float maximum(float a, float b) { return a != a || a > b ? a : b; }
inline float minimum(float a, float b) { return a != a || a < b ? a : b; }

inline bool is_number(float a) { return a == a; }
inline float quick_reciprocal(float a) { return 1 / a; }
inline float quick_exp2(float a) { return a < -126 ? 0 : exp2(a); }

inline char* shared_memory() { return emulated->shared; }

inline void follow_earlier_launch() {}

inline void cluster_sync() { emulated->cluster_barrier(); }
inline void cluster_arrive() {}
inline void cluster_wait() { emulated->cluster_barrier(); }
inline void* cluster_peer(void* own, unsigned rank) { return emulated->cluster_peer(own, rank); }

template <typename T>
inline T* global_pointer(long long address) {
  return reinterpret_cast<T*>(address);
}

template <int Bytes>
inline void async_copy(void* to, const void* from) {
  static_assert(Bytes == 4 || Bytes == 8 || Bytes == 16);
  emulated->async_copy(to, from, Bytes);
}
inline void async_commit() { emulated->async_commit(); }
template <int Pending>
inline void async_wait() {
  emulated->async_wait(Pending);
}
