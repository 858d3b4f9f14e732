// Running results, and combining them over a warp, a block or a cluster.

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
    Moments vector{0, 0, float(__popc(inside)), 0};
#pragma unroll
    for (int lane = 0; lane < N; ++lane) vector.total += inside >> lane & 1 ? x[lane] : 0;
    const float mean = vector.total * over(vector.count);
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      const float gap = inside >> lane & 1 ? x[lane] - mean : 0;
      vector.squares += gap * gap;
    }
    add(vector);
  }
};

// Adds a vector of partial results to running ones.
template <typename Op, int N, typename T>
INLINE void accumulate(T (&results)[N], const T* from) {
  const Pack<T, N> vector = load<N>(from);
#pragma unroll
  for (int lane = 0; lane < N; ++lane) results[lane] = Op::combine(results[lane], vector[lane]);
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

// The same for each run of so many threads, in a block that has several.
template <typename Op, int Threads, typename T>
INLINE T run_reduce(T value, T* slots) {
  value = warp_reduce<Op, 1, 32>(value);
  if (threadIdx.x % 32 == 0) slots[threadIdx.x / 32] = value;
  __syncthreads();
  return warp_reduce<Op, 1, Threads / 32>(slots[threadIdx.x / Threads * (Threads / 32) + threadIdx.x % (Threads / 32)]);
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
// Width threads, or with all. `slots` has Width vectors for each warp or row of threads, and is free on return.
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
