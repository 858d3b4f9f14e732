// The product of a few rows with a large matrix of weights, which is read once at the speed of memory.
// A block takes 16 lines of weights at a time, a tile, and its warps share out the inner axis. The weights go
// straight from memory into the tensor cores' fragments. That shuffles the inner axis, and the rows are read in the
// same order.

// Eight elements.
struct alignas(16) Quad {
  u32 x, y, z, w;
};

#ifndef FUSESCOPE_EMULATOR
// It is volatile so that it stays before a wait. It leaves L1 to the rows, and L2 to the small tensors and the code of
// the launches around it.
INLINE Quad load_once(const void* from) {
  Quad words;
  u64 policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  asm volatile("ld.global.L1::no_allocate.L2::cache_hint.L2::128B.v4.u32 {%0,%1,%2,%3}, [%4], %5;"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "l"(from), "l"(policy)
               : "memory");
  return words;
}
#else
inline Quad load_once(const void* from) { return *static_cast<const Quad*>(from); }
#endif

// A lane's two lines: one in each half of a tile.
template <typename T>
struct Lines {
  const T* upper;
  const T* lower;
};

// The lane's line among the 8 from `first`. Past the end it repeats the last, whose sums nothing reads.
template <u32 Count, u64 Pitch, typename T>
INLINE const T* line_from(const T* weights, u32 first) {
  return weights + min(first + threadIdx.x % 32 / 4, Count - 1) * Pitch;
}

template <typename T, int Rows, int Depth, int Warps, int Loads, u32 Tiles>
struct Matvec {
  static constexpr int kSpan = Warps * 32;  // of the inner axis, in one load by every thread
  static constexpr int kSteps = (Depth + kSpan * Loads - 1) / (kSpan * Loads);
  static constexpr int kEights = (Rows + 7) / 8;

  Quad upper[Loads], lower[Loads];

  static INLINE u32 depth_at(int step, int load) {
    return (step * Loads + load) * kSpan + threadIdx.x / 32 * 32 + threadIdx.x % 4 * 8;
  }
  static INLINE bool is_inside(u32 depth) { return Depth % (kSpan * Loads) == 0 || depth < Depth; }

  INLINE void start_loading(Lines<T> lines, int step) {
#pragma unroll
    for (int load = 0; load < Loads; ++load) {
      const u32 depth = depth_at(step, load);
      upper[load] = lower[load] = {};
      if (!is_inside(depth)) continue;
      upper[load] = load_once(lines.upper + depth);
      lower[load] = load_once(lines.lower + depth);
    }
  }

  template <u64 Pitch>
  INLINE void multiply(float (&sums)[kEights][4], const T* rows, int step) const {
#pragma unroll
    for (int eight = 0; eight < kEights; ++eight) {
      const T* const row = rows + min(eight * 8 + threadIdx.x % 32 / 4, Rows - 1u) * Pitch;
      Quad x[Loads];
#pragma unroll
      for (int load = 0; load < Loads; ++load) {
        const u32 depth = depth_at(step, load);
        x[load] = is_inside(depth) ? *reinterpret_cast<const Quad*>(row + depth) : Quad{};
      }
#pragma unroll
      for (int load = 0; load < Loads; ++load) {
        const Quad a = upper[load], b = lower[load];
        mma<T>(sums[eight], {a.x, b.x, a.y, b.y}, x[load].x, x[load].y);
        mma<T>(sums[eight], {a.z, b.z, a.w, b.w}, x[load].z, x[load].w);
      }
    }
  }

  // Every warp's share of a tile's sums.
  struct Shares {
    float of[Warps][Rows][16];

    INLINE void put(const float (&sums)[kEights][4]) {
#pragma unroll
      for (int i = 0; i < kEights * 4; ++i) {
        const u32 row = i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2;
        if (row < Rows) of[threadIdx.x / 32][row][threadIdx.x % 32 / 4 + i / 2 % 2 * 8] = sums[i / 4][i % 4];
      }
    }

    INLINE float total(u32 row, u32 line) const {
      float sum = 0;
#pragma unroll
      for (int warp = 0; warp < Warps; ++warp) sum += of[warp][row][line];
      return sum;
    }
  };

  // The block's first loads must have been started. `shares` has room for two tiles, so that no warp waits for the
  // last tile to be finished. One thread calls `finish` for each row and line of a tile.
  template <u64 Pitch, typename LinesOf, typename Finish>
  INLINE void run(const T* rows, Shares* shares, LinesOf lines_of, Finish finish) {
    u32 turn = 0;
    for (u32 tile = blockIdx.x; tile < Tiles; tile += gridDim.x, turn ^= 1) {
      float sums[kEights][4] = {};
#pragma unroll 1
      for (int step = 0; step < kSteps; ++step) {
        multiply<Pitch>(sums, rows, step);
        const bool is_last = step == kSteps - 1;
        const u32 next = is_last ? tile + gridDim.x : tile;
        if (next < Tiles) start_loading(lines_of(next), is_last ? 0 : step + 1);
      }
      shares[turn].put(sums);
      __syncthreads();
      for (u32 each = threadIdx.x; each < Rows * 16; each += kSpan) finish(tile, each / 16, each % 16, shares[turn]);
    }
  }
};
