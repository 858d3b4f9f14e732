// The device prelude: what every generated kernel is compiled after. It includes no header, which keeps
// NVRTC fast. The emulator defines FUSESCOPE_EMULATOR and supplies CUDA's own names and the block below.

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

#define INLINE __device__ __forceinline__

// ---- Everything that needs PTX ----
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

// An address from a table. Saying that it is in global memory spares the compiler a generic access.
template <typename T>
INLINE T* global_pointer(i64 address) {
  T* pointer = reinterpret_cast<T*>(address);
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

#endif

// ---- Element types ----

template <typename To, typename From>
INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

struct bf16 {
  u16 bits;
  bf16() = default;
  INLINE bf16(float value) : bits(static_cast<u16>(pack_bf16(value, 0))) {}
  INLINE operator float() const { return bit_cast<float>(static_cast<u32>(bits) << 16); }
};

struct f16 {
  u16 bits;
  f16() = default;
  INLINE f16(float value) : bits(static_cast<u16>(pack_f16(value, 0))) {}
  INLINE operator float() const { return unpack_f16(bits); }
};

// The 8-bit floats, converted in software so that any GPU will do. As in PyTorch, overflow does not saturate.
template <int Fraction>
struct Float8 {
  static constexpr bool kE4M3 = Fraction == 3;
  u8 bits;
  Float8() = default;
  INLINE Float8(float value) {
    constexpr u32 kBias = kE4M3 ? 7 : 15, kCut = 23 - Fraction, kOverflow = kE4M3 ? 0x7f : 0x7c;
    const u32 word = bit_cast<u32>(value), size = word & 0x7fffffff;
    u32 rest = min((size - ((127 - kBias) << 23) + (1 << (kCut - 1)) - 1 + (size >> kCut & 1)) >> kCut, kOverflow);
    // Next to this number floats are spaced as the subnormal values are, so the addition rounds.
    if (size < (128 - kBias) << 23) rest = bit_cast<u32>(fabs(value) + (kE4M3 ? 16384.0f : 128.0f)) & 0xf;
    bits = (value != value ? 0x7f : rest) | (word >> 24 & 0x80);
  }
  INLINE operator float() const {
    if (!kE4M3) return unpack_f16(bits << 8);
    return unpack_f16((bits & 0x7f) == 0x7f ? 0x7fff : (bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256;
  }
};
using f8e4m3fn = Float8<3>;
using f8e5m2 = Float8<2>;

template <typename A, typename B>
constexpr bool is_same = false;
template <typename A>
constexpr bool is_same<A, A> = true;
template <typename T>
constexpr bool is_float = is_same<T, float> || is_same<T, double>;

// The type that arithmetic on a T is done in.
template <typename T>
struct Widen {
  using Type = T;
};
template <>
struct Widen<bf16> {
  using Type = float;
};
template <>
struct Widen<f16> {
  using Type = float;
};
template <int Fraction>
struct Widen<Float8<Fraction>> {
  using Type = float;
};
template <typename T>
using Wide = typename Widen<T>::Type;

#define INF bit_cast<float>(0x7f800000u)
#define NAN_VALUE bit_cast<float>(0x7fc00000u)

// ---- Packs: the elements that a thread moves in one access of up to 16 bytes ----

template <int Bytes>
struct Raw {
  using Type = uint4;
};
template <>
struct Raw<8> {
  using Type = uint2;
};
template <>
struct Raw<4> {
  using Type = u32;
};
template <>
struct Raw<2> {
  using Type = u16;
};
template <>
struct Raw<1> {
  using Type = u8;
};

// N elements as they are in memory. Whole words keep two 16-bit elements in one register.
template <typename T, int N>
struct Pack {
  static constexpr int kBytes = N * sizeof(T);
  static constexpr int kAccess = kBytes < 16 ? kBytes : 16;
  using Access = typename Raw<kAccess>::Type;
  using Bits = typename Raw<sizeof(T)>::Type;

  u32 words[(kBytes + 3) / 4] = {};

  INLINE Wide<T> operator[](int lane) const {
    const u32 word = words[lane * sizeof(T) / 4];
    if constexpr (is_same<T, bf16>) {
      return bit_cast<float>(lane % 2 == 0 ? word << 16 : word & 0xffff0000u);
    } else if constexpr (sizeof(T) >= 8) {
      T value;
      memcpy(&value, &words[lane * sizeof(T) / 4], sizeof(T));
      return value;
    } else {
      return bit_cast<T>(static_cast<Bits>(word >> lane * sizeof(T) % 4 * 8));
    }
  }

  // Fills a lane that is still zero.
  INLINE void set(int lane, T value) {
    if constexpr (sizeof(T) >= 8) {
      memcpy(&words[lane * sizeof(T) / 4], &value, sizeof(T));
    } else {
      words[lane * sizeof(T) / 4] |= static_cast<u32>(bit_cast<Bits>(value)) << lane * sizeof(T) % 4 * 8;
    }
  }
};

// `from` is aligned to the pack's size. Storage is padded to 256 bytes, so a pack that has one element of a
// tensor can be read whole.
template <int N, typename T>
INLINE Pack<T, N> load(const T* from) {
  using P = Pack<T, N>;
  P pack;
#pragma unroll
  for (int part = 0; part < P::kBytes / P::kAccess; ++part) {
    const typename P::Access raw = reinterpret_cast<const typename P::Access*>(from)[part];
    if constexpr (P::kBytes < 4) {
      pack.words[0] = raw;
    } else {
      memcpy(&pack.words[part * 4], &raw, P::kAccess);
    }
  }
  return pack;
}

template <int N, typename T>
INLINE void store(T* to, const Wide<T> (&values)[N]) {
  using P = Pack<T, N>;
  P pack;
#pragma unroll
  for (int lane = 0; lane < N; ++lane) {
    if constexpr (N > 1 && is_same<T, bf16>) {
      if (lane % 2 == 1) pack.words[lane / 2] = pack_bf16(values[lane - 1], values[lane]);
    } else if constexpr (N > 1 && is_same<T, f16>) {
      if (lane % 2 == 1) pack.words[lane / 2] = pack_f16(values[lane - 1], values[lane]);
    } else {
      pack.set(lane, values[lane]);
    }
  }
#pragma unroll
  for (int part = 0; part < P::kBytes / P::kAccess; ++part) {
    typename P::Access raw;
    if constexpr (P::kBytes < 4) {
      raw = pack.words[0];
    } else {
      memcpy(&raw, &pack.words[part * 4], P::kAccess);
    }
    reinterpret_cast<typename P::Access*>(to)[part] = raw;
  }
}

// A pack may hang over an end of its row. Its first lane is then column `first` of `length`, which has wrapped
// around below zero when the pack starts before the row. This has a bit for each lane that is inside.
template <int N, typename Index>
INLINE u32 lanes_inside(Index first, u64 length) {
  const Index left = static_cast<Index>(length) - first;
  const u32 before = first < length ? 0 : static_cast<u32>(-first);
  return ((1u << (left < N ? left : N)) - 1) >> before << before;
}

// A pack that starts at any element, cut from the two aligned packs around it.
template <int N, typename T, typename Index>
INLINE Pack<T, N> load_shifted(const T* tensor, Index at, u32 inside = (1u << N) - 1) {
  constexpr int kWords = N * sizeof(T) / 4;
  const u32 skipped = at & (N - 1);
  const T* const aligned = tensor + (at - static_cast<Index>(skipped));
  Pack<T, N> halves[2];
  if (inside << skipped & ((1u << N) - 1)) halves[0] = load<N>(aligned);
  if (inside << skipped >> N) halves[1] = load<N>(aligned + N);
  u32 words[2 * kWords];
  memcpy(words, halves, sizeof(words));
  const u32 bytes = skipped * sizeof(T);
  // Registers cannot be indexed, so the words move in steps of powers of two.
#pragma unroll
  for (int step = kWords / 2; step > 0; step /= 2) {
#pragma unroll
    for (int i = 0; i < kWords + step; ++i) words[i] = bytes & 4 * step ? words[i + step] : words[i];
  }
#pragma unroll
  for (int i = 0; i < kWords; ++i) halves[0].words[i] = __funnelshift_r(words[i], words[i + 1], bytes % 4 * 8);
  return halves[0];
}

template <int N, typename T, typename Index>
INLINE void store(T* to, const Wide<T> (&values)[N], Index first, u64 length) {
  if (first < length && first + N <= length) return store<N>(to, values);
#pragma unroll
  for (int lane = 0; lane < N; ++lane) {
    if (first + lane < length) to[lane] = values[lane];
  }
}

template <int N, typename T>
INLINE void async_load(T* to, const T* from) {
  using P = Pack<T, N>;
#pragma unroll
  for (int part = 0; part < P::kBytes / P::kAccess; ++part) {
    async_copy<P::kAccess>(to + part * 16 / sizeof(T), from + part * 16 / sizeof(T));
  }
}

// Stops the kernel on an index outside its axis, as PyTorch's device assertion does.
INLINE u64 checked_index(i64 index, u64 size) {
  if (static_cast<u64>(index) >= size) __trap();
  return index;
}

// ---- Arithmetic with PyTorch's rules ----

template <typename T>
INLINE T maximum(T a, T b) {
  return a != a || a > b ? a : b;
}
template <typename T>
INLINE T minimum(T a, T b) {
  return a != a || a < b ? a : b;
}
template <typename T>
INLINE T relu(T a) {
  return maximum(a, T(0));
}
template <typename T>
INLINE T sign(T a) {
  return (a > T(0)) - (a < T(0));
}

template <typename T>
INLINE T absolute(T a) {
  if constexpr (is_float<T>) {
    return fabs(a);
  } else {
    return a > T(0) ? a : T(0) - a;
  }
}

// An integer divided by zero gives 0. Floats are divided exactly here, since the quotient is then truncated.
template <typename T>
INLINE T trunc_divide(T a, T b) {
  if constexpr (is_same<T, float>) {
    return trunc(__fdiv_rn(a, b));
  } else if constexpr (is_same<T, double>) {
    return trunc(a / b);
  } else {
    if (T(-1) < T(1) && b == T(-1)) return T(0) - a;  // the most negative number would overflow
    return b == T(0) ? T(0) : a / b;
  }
}

template <typename T>
INLINE T trunc_mod(T a, T b) {
  if constexpr (is_float<T>) {
    return fmod(a, b);
  } else {
    return a - trunc_divide(a, b) * b;
  }
}

// Whether truncating a division with this remainder rounded its quotient up.
template <typename T>
INLINE bool rounded_up(T remainder, T b) {
  return remainder != T(0) && b != T(0) && (remainder > T(0)) != (b > T(0));
}

template <typename T>
INLINE T floor_mod(T a, T b) {
  const T remainder = trunc_mod(a, b);
  return rounded_up(remainder, b) ? remainder + b : remainder;
}

template <typename T>
INLINE T floor_divide(T a, T b) {
  const T remainder = trunc_mod(a, b);
  if constexpr (is_float<T>) {
    return b == 0 ? a / b : rint((a - remainder) / b) - rounded_up(remainder, b);
  } else {
    return trunc_divide(a, b) - rounded_up(remainder, b);
  }
}

template <typename T>
INLINE T power(T base, T exponent) {
  if constexpr (is_float<T>) {
    return pow(base, exponent);
  } else {
    if (T(-1) < T(1) && static_cast<i64>(exponent) < 0 && absolute(base) != T(1)) return 0;
    u64 result = 1;
    for (u64 factor = base, rest = exponent; rest != 0; rest >>= 1, factor *= factor) {
      if (rest & 1) result *= factor;
    }
    return result;
  }
}

// A count that is negative or too large shifts every bit out.
template <typename T>
INLINE T shift_left(T a, T count) {
  return u64(count) < 8 * sizeof(T) ? T(u64(a) << count) : T(0);
}
template <typename T>
INLINE T shift_right(T a, T count) {
  return u64(count) < 8 * sizeof(T) ? a >> count : +a >> (8 * sizeof(T) - 1) >> 1;
}

// SplitMix64's number at `position` after `seed`, without its lowest bit.
INLINE i64 random_bits(u64 seed, u64 position) {
  u64 x = seed + (position + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return (x ^ x >> 31) >> 1;
}

// ---- Reductions ----

template <typename T>
INLINE void fill(T& element, T value) {
  element = value;
}
template <typename Element, int N, typename T>
INLINE void fill(Element (&elements)[N], T value) {
#pragma unroll
  for (int i = 0; i < N; ++i) fill(elements[i], value);
}

struct Sum {
  template <typename T>
  static INLINE T combine(T a, T b) {
    return a + b;
  }
};
struct Prod {
  template <typename T>
  static INLINE T combine(T a, T b) {
    return a * b;
  }
};
struct Max {
  template <typename T>
  static INLINE T combine(T a, T b) {
    return maximum(a, b);
  }
};
struct Min {
  template <typename T>
  static INLINE T combine(T a, T b) {
    return minimum(a, b);
  }
};

// A maximum, and the sum of exp(rate * (x - top)) over the same terms. The sum is scaled down whenever the top
// rises. A template cannot take a float, so it takes the bits of rate * log2(e).
template <u32 Scale = 0x3fb8aa3b>
struct ExpSum {
  float top;
  float exponentials;

  static INLINE float quick_exp(float a) { return quick_exp2(a * bit_cast<float>(Scale)); }
  // Equal infinities leave NaN, which counts as no gap.
  static INLINE float decay(float gap) { return quick_exp(fmin(gap, 0.0f)); }

  static INLINE ExpSum combine(ExpSum a, ExpSum b) {
    const float gap = b.top - a.top;
    const float scale = decay(-fabs(gap));
    return {maximum(a.top, b.top),
            gap > 0 ? a.exponentials * scale + b.exponentials : b.exponentials * scale + a.exponentials};
  }
  INLINE void add(ExpSum other) { *this = combine(*this, other); }
  INLINE void add(float x) { add(ExpSum{x, 1}); }

  template <int N>
  INLINE void add(float (&x)[N], u32 inside = ~0u) {
    float next = top;
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      if (!(inside >> lane & 1)) x[lane] = -INF;
      next = maximum(next, x[lane]);
    }
    const float shift = fmin(fmax(next, -3.4028235e38f), 3.4028235e38f);
    float sum = 0;
#pragma unroll
    for (int lane = 0; lane < N; ++lane) sum += quick_exp(x[lane] - shift);
    *this = {next, exponentials * decay(top - next) + sum};
  }
};

// A sum, and the sum of squared distances from the mean, by the stable updates of Youngs and Cramer and of Chan.
struct Moments {
  float total;
  float squares;
  float count;
  float padding;

  // An empty side's reciprocal stays finite, and is then multiplied by 0.
  static INLINE float over(float count) { return quick_reciprocal(count + 1e-30f); }

  static INLINE Moments combine(Moments a, Moments b) {
    const float count = a.count + b.count;
    const float gap = b.total * over(b.count) - a.total * over(a.count);
    const float weight = a.count * b.count * over(count);
    return {a.total + b.total, a.squares + b.squares + gap * (gap * weight), count, 0};
  }
  INLINE void add(Moments other) { *this = combine(*this, other); }
  INLINE void add(float x) {
    const float gap = count * x - total;
    squares += gap * (gap * over(count * (count + 1)));
    total += x;
    count += 1;
  }

  template <int N>
  INLINE void add(float (&x)[N], u32 inside = (1u << N) - 1) {
    Moments pack{0, 0, float(__popc(inside)), 0};
#pragma unroll
    for (int lane = 0; lane < N; ++lane) pack.total += inside >> lane & 1 ? x[lane] : 0;
    const float mean = pack.total * over(pack.count);
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      const float gap = inside >> lane & 1 ? x[lane] - mean : 0;
      pack.squares += gap * gap;
    }
    add(pack);
  }
};

// Adds a pack of partial results to running ones.
template <typename Op, int N, typename T>
INLINE void accumulate(T (&results)[N], const T* from) {
  const Pack<T, N> pack = load<N>(from);
#pragma unroll
  for (int lane = 0; lane < N; ++lane) results[lane] = Op::combine(results[lane], pack[lane]);
}

template <typename T>
INLINE T shuffle(T value, int bit) {
  if constexpr (sizeof(T) < 4) {
    return static_cast<T>(__shfl_xor_sync(0xffffffffu, +value, bit));
  } else {
    u32 words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (u32& word : words) word = __shfl_xor_sync(0xffffffffu, word, bit);
    memcpy(&value, words, sizeof(T));
    return value;
  }
}

// Combines the values of the threads whose lanes differ only in the bits from First up to below Last.
template <typename Op, int First, int Last, typename T>
INLINE T warp_reduce(T value) {
#pragma unroll
  for (int bit = Last / 2; bit >= First; bit /= 2) {
    value = Op::combine(value, shuffle(value, bit));
  }
  return value;
}

// Combines the values of a whole block, and gives every thread the result. `slots` has one T for each warp.
template <typename Op, int Threads, typename T>
INLINE T block_reduce(T value, T* slots) {
  value = warp_reduce<Op, 1, 32>(value);
  if (threadIdx.x % 32 == 0) slots[threadIdx.x / 32] = value;
  __syncthreads();
  return warp_reduce<Op, 1, Threads / 32>(slots[threadIdx.x % (Threads / 32)]);
}

// Combines one value from each block of a cluster, in the same order for every thread. `slots` has one T for each
// block, and is used once. Blocks write to each other and read their own, so any may leave afterwards.
template <typename Op, int Blocks, typename T>
INLINE T cluster_reduce(T value, T* slots) {
  if (threadIdx.x < Blocks) *static_cast<T*>(cluster_peer(slots + blockIdx.x % Blocks, threadIdx.x)) = value;
  cluster_sync();
  return warp_reduce<Op, 1, Blocks>(slots[threadIdx.x % Blocks]);
}

// Combines each of N values over the threads that are Width apart. The results are left with the block's first
// Width threads, or with all. `slots` has Width packs for each warp or row of threads, and is free on return.
template <typename Op, int Threads, int Width, bool ForAll = false, int N, typename T>
INLINE void column_reduce(T (&values)[N], T* slots) {
  constexpr int kGroup = Width < 32 ? 32 : Width;
  constexpr int kSlots = Threads / kGroup * Width;
  constexpr int kAtOnce = kGroup < kSlots ? kGroup : kSlots;
#pragma unroll
  for (int lane = 0; lane < N; ++lane) {
    values[lane] = warp_reduce<Op, Width, 32>(values[lane]);
    if (kGroup < Threads && threadIdx.x % kGroup < Width)
      slots[lane * kSlots + threadIdx.x / kGroup * Width + threadIdx.x % Width] = values[lane];
  }
  if constexpr (kGroup < Threads) {
    __syncthreads();
    if (ForAll || threadIdx.x < kGroup) {
#pragma unroll
      for (int lane = 0; lane < N; ++lane) {
        const T* const own = slots + lane * kSlots + threadIdx.x % kAtOnce;
        values[lane] = *own;
#pragma unroll
        for (int other = kAtOnce; other < kSlots; other += kAtOnce) values[lane] = Op::combine(values[lane], own[other]);
        values[lane] = warp_reduce<Op, Width, kAtOnce>(values[lane]);
      }
    }
    __syncthreads();
  }
}

// ---- Lists of tensors ----

// A table starts with the first block of each of its `count` members, in rising order.
INLINE u32 member_of_block(const i64* table, u32 count) {
  // Eight loads at a time, since each may have to wait for L2.
  u32 low = 0;
  u32 step = 1;
  while (step * 9 < count) step *= 9;
  for (; step > 0; step /= 9) {
    u32 passed = 0;
#pragma unroll
    for (u32 i = 1; i < 9; ++i) {
      const u32 member = low + i * step;
      passed += (member < count) & (table[min(member, count - 1)] <= blockIdx.x);
    }
    low += passed * step;
  }
  return low;
}

// Whether this block is the last of `blocks` to get here, and so sees what each of them wrote before.
// The counter is back at 0 afterwards.
INLINE bool last_to_arrive(u32* counter, u32 blocks) {
  bool last = false;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(counter, blocks - 1) == blocks - 1;
    __threadfence();
  }
  return __syncthreads_or(last);
}
