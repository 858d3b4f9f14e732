// Combining values into global memory that other threads combine into too. Op is Sum, Prod, Max or Min.

template <typename T>
constexpr bool is_half = is_same<T, bf16> || is_same<T, f16>;

// For any op and type. An element of under 4 bytes is swapped with the word around it.
template <typename Op, typename T>
INLINE void combine_by_swaps(T* to, T value) {
  const auto combined = [&](T old) { return T(Op::combine(Wide<T>(old), Wide<T>(value))); };
  if constexpr (sizeof(T) == 8) {
    u64* const word = reinterpret_cast<u64*>(to);
    for (u64 seen = *word, found; (found = atomicCAS(word, seen, bit_cast<u64>(combined(bit_cast<T>(seen))))) != seen;) seen = found;
  } else {
    using Bits = typename Raw<sizeof(T)>::Type;
    const u32 skipped = reinterpret_cast<u64>(to) % 4;
    u32* const word = reinterpret_cast<u32*>(reinterpret_cast<char*>(to) - skipped);
    for (u32 seen = *word;;) {
      const Bits old = static_cast<Bits>(seen >> skipped * 8);
      const u32 change = old ^ bit_cast<Bits>(combined(bit_cast<T>(old)));
      const u32 found = atomicCAS(word, seen, seen ^ change << skipped * 8);
      if (found == seen) break;
      seen = found;
    }
  }
}

#if __CUDA_ARCH__ >= 900

// The most floats of a type that one instruction adds.
template <typename T>
constexpr int kLanesAnAdd = is_half<T> ? 8 : is_same<T, float> ? 4 : 0;

template <int N>
INLINE void add_lanes(float* to, const float* x) {
  const u64 at = __cvta_generic_to_global(to);
  if constexpr (N == 4) {
    asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(at), "f"(x[0]), "f"(x[1]), "f"(x[2]), "f"(x[3]));
  } else if constexpr (N == 2) {
    asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(at), "f"(x[0]), "f"(x[1]));
  } else {
    atomicAdd(to, x[0]);
  }
}

template <int N>
INLINE void add_lanes(bf16* to, const float* x) {
  const u64 at = __cvta_generic_to_global(to);
  const auto pair = [&](int i) { return pack_bf16(x[2 * i], x[2 * i + 1]); };
  if constexpr (N == 8) {
    asm volatile("red.global.add.noftz.v4.bf16x2 [%0], {%1, %2, %3, %4};" ::"l"(at), "r"(pair(0)), "r"(pair(1)), "r"(pair(2)), "r"(pair(3)));
  } else if constexpr (N == 4) {
    asm volatile("red.global.add.noftz.v2.bf16x2 [%0], {%1, %2};" ::"l"(at), "r"(pair(0)), "r"(pair(1)));
  } else if constexpr (N == 2) {
    asm volatile("red.global.add.noftz.bf16x2 [%0], %1;" ::"l"(at), "r"(pair(0)));
  } else {
    asm volatile("red.global.add.noftz.bf16 [%0], %1;" ::"l"(at), "h"(bf16(x[0]).bits));
  }
}

#else

template <typename T>
constexpr int kLanesAnAdd =
#ifdef __CUDA_ARCH__
    is_same<T, f16> ? 2 :
#endif
    0;

template <int N, typename T>
INLINE void add_lanes(T* to, const float* x) = delete;

#endif

#ifdef __CUDA_ARCH__
template <int N>
INLINE void add_lanes(f16* to, const float* x) {
  const u64 at = __cvta_generic_to_global(to);
  const auto pair = [&](int i) { return pack_f16(x[2 * i], x[2 * i + 1]); };
  if constexpr (N == 8) {
    asm volatile("red.global.add.noftz.v4.f16x2 [%0], {%1, %2, %3, %4};" ::"l"(at), "r"(pair(0)), "r"(pair(1)), "r"(pair(2)), "r"(pair(3)));
  } else if constexpr (N == 4) {
    asm volatile("red.global.add.noftz.v2.f16x2 [%0], {%1, %2};" ::"l"(at), "r"(pair(0)), "r"(pair(1)));
  } else if constexpr (N == 2) {
    asm volatile("red.global.add.noftz.f16x2 [%0], %1;" ::"l"(at), "r"(pair(0)));
  } else {
    asm volatile("red.global.add.noftz.f16 [%0], %1;" ::"l"(at), "h"(f16(x[0]).bits));
  }
}
#endif

template <typename Op, typename T>
INLINE void atomic_combine(T* to, Wide<T> value) {
  constexpr bool kIsWord = sizeof(T) >= 4;
  if constexpr (is_same<Op, Sum> && kLanesAnAdd<T> > 0) {
    add_lanes<1>(to, &value);
  } else if constexpr (is_same<Op, Sum> && is_same<T, i64>) {
    atomicAdd(reinterpret_cast<u64*>(to), u64(value));
  } else if constexpr (is_same<Op, Sum> && kIsWord) {
    atomicAdd(to, value);
  } else if constexpr (is_same<Op, Max> && kIsWord && !is_float<T>) {
    atomicMax(to, value);
  } else if constexpr (is_same<Op, Min> && kIsWord && !is_float<T>) {
    atomicMin(to, value);
  } else {
    combine_by_swaps<Op>(to, T(value));
  }
}

// A vector, aligned as for `store`. Each element is atomic by itself.
template <typename Op, int N, typename T>
INLINE void atomic_combine(T* to, const Wide<T> (&values)[N]) {
  if constexpr (is_same<Op, Sum> && kLanesAnAdd<T> > 0) {
    constexpr int kLanes = N < kLanesAnAdd<T> ? N : kLanesAnAdd<T>;
#pragma unroll
    for (int lane = 0; lane < N; lane += kLanes) add_lanes<kLanes>(to + lane, values + lane);
  } else {
#pragma unroll
    for (int lane = 0; lane < N; ++lane) atomic_combine<Op>(to + lane, values[lane]);
  }
}

template <typename Op, int N, typename T, typename Index>
INLINE void atomic_combine(T* to, const Wide<T> (&values)[N], Index first, u64 length) {
  if (first < length && first + N <= length) return atomic_combine<Op>(to, values);
#pragma unroll
  for (int lane = 0; lane < N; ++lane) {
    if (first + lane < length) atomic_combine<Op>(to + lane, values[lane]);
  }
}
