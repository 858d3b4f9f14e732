// Everything that needs PTX. The emulator has its own of each, in profiler/runtime/emulator/shim.cuh.

#ifndef FUSESCOPE_EMULATOR

// Both round to nearest even, and put `low` in the low half of the word.
INLINE u32 pack_bf16(float low, float high) {
  u32 word;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}
INLINE u32 pack_f16(float low, float high) {
  u32 word;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}
INLINE float unpack_f16(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// Unlike fmaxf and fminf, these pass NaN on.
INLINE float maximum(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
INLINE float minimum(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

// CUDA 13.0's ptxas takes a comparison such as fabs(a) >= 0 to be true even for NaN. It does not see through this.
INLINE bool is_number(float a) {
  u32 answer;
  asm("{.reg .pred p; setp.num.f32 p, %1, %1; selp.u32 %0, 1, 0, p;}" : "=r"(answer) : "f"(a));
  return answer;
}

// Within 2 ulp, and 0 below the normal range.
INLINE float quick_exp2(float a) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}

// Within 1 ulp, for a normal number with a normal reciprocal.
INLINE float quick_reciprocal(float a) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}

// Within 2 ulp. A quotient that is a whole number may come out just below it.
INLINE float quick_divide(float a, float b) {
  asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

// The block's dynamic shared memory.
INLINE char* shared_memory() {
  extern __shared__ __align__(16) char dynamic_shared[];
  return dynamic_shared;
}

// Starts a copy of 4, 8 or 16 aligned bytes from global to shared memory.
template <int Bytes>
INLINE void async_copy(void* to, const void* from) {
  const u32 address = static_cast<u32>(__cvta_generic_to_shared(to));
  if constexpr (Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from), "n"(Bytes)
                 : "memory");
  }
}
// Closes this thread's current group of copies.
INLINE void async_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
// Waits until at most `Pending` of this thread's newest groups are still on their way.
template <int Pending>
INLINE void async_wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// A barrier for all threads of the cluster.
INLINE void cluster_sync() { asm volatile("barrier.cluster.arrive;\n barrier.cluster.wait;" ::: "memory"); }
// The same in two halves, which order no memory access.
INLINE void cluster_arrive() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
INLINE void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }
// The same place in the shared memory of the cluster's block number `rank`.
INLINE void* cluster_peer(void* own, u32 rank) {
  asm("mapa.u64 %0, %0, %1;" : "+l"(own) : "r"(rank));
  return own;
}

// Lets the next launch start, and waits until the one before has ended and its writes can be seen. A kernel that
// calls this before it touches what others write may be launched to start early. Before sm_90, none is.
INLINE void follow_earlier_launch() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;\n griddepcontrol.wait;" ::: "memory");
#endif
}

// An address from a table. Saying that it is in global memory spares the compiler a generic access.
template <typename T>
INLINE T* global_pointer(i64 address) {
  T* pointer = reinterpret_cast<T*>(address);
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

#endif
