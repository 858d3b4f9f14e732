// A matmul for any GPU, and any alignment. Eight warps share a tile of 128 x 128. 16-bit and 8-bit floats go through the
// tensor cores, and f32 through plain arithmetic in the same layout.

namespace portable {

// P::T is the type that is multiplied, to which operands of other types are converted.
template <typename P>
struct Tiling : P {
  static constexpr int kTileM = 128, kTileN = 128, kTileK = 64 / sizeof(typename P::T), kStages = 3, kCluster = 1;
};

// One stage of an operand in shared memory. It lies as it does in global memory, with each line padded by 16 bytes.
template <typename P, typename S>
struct Stage {
  using T = typename P::T;
  static constexpr int kChunk = 16 / sizeof(T);
  static constexpr int kLines = S::kAlongK ? P::kTileM : P::kTileK, kWidth = S::kAlongK ? P::kTileK : P::kTileM;
  static constexpr int kElements = P::kTileM * (P::kTileK + kChunk);  // enough for either layout

  T* data;

  INLINE T* at(int outer, int k) const {
    return data + (S::kAlongK ? outer * (kWidth + kChunk) + k : k * (kWidth + kChunk) + outer);
  }

  // What is outside the spans becomes 0.
  template <typename From>
  INLINE void copy(const From* matrix, const Span& outer, const Span& inner) const {
    const Span across = S::kAlongK ? outer : inner, along = S::kAlongK ? inner : outer;
    for (int chunk = threadIdx.x; chunk < kLines * kWidth / kChunk; chunk += P::kThreads) {
      const int line = chunk / (kWidth / kChunk), place = chunk % (kWidth / kChunk) * kChunk;
      const int first = along.origin + place;
      const From* const from = matrix + (across.origin + line) * (S::kAlongK ? S::kOuter : S::kInner) + first;
      T* const to = data + line * (kWidth + kChunk) + place;
      if (!across.has(across.origin + line) || first >= along.end) {
        *reinterpret_cast<uint4*>(to) = uint4{};
      } else if (P::kIsAligned && first >= along.begin && first + kChunk <= along.end) {
        copy_chunk(to, from);
      } else {
#pragma unroll 1
        for (int i = 0; i < kChunk; ++i) to[i] = along.has(first + i) ? Wide<T>(from[i]) : 0;
      }
    }
  }

  template <typename From>
  static INLINE void copy_chunk(T* to, const From* from) {
    if constexpr (is_same<From, T>) {
      async_copy<16>(to, from);
    } else {
      const auto given = load<kChunk>(from);
      Wide<T> values[kChunk];
#pragma unroll
      for (int i = 0; i < kChunk; ++i) values[i] = given[i];
      store(to, values);
    }
  }

  // The fragments of a square of 16: its first and second 8 of the outer axis, and then those for the next 8 of k.
  INLINE void load_square(u32 (&to)[4], int outer, int k) const {
    const int row = threadIdx.x % 8, fragment = threadIdx.x % 32 / 8;
    outer += fragment % 2 * 8;
    k += fragment / 2 * 8;
    load_fragments<!S::kAlongK>(to, S::kAlongK ? at(outer + row, k) : at(outer, k + row));
  }
};

// Adds a stage's products to a warp's 64 x 32 results, which are 4 x 4 of those that mma() has. Only `rows` matter.
template <typename T, typename A, typename B>
INLINE void multiply(Wide<T> (&sums)[4][4][4], A a, B b, int top, int left, int rows) {
  if constexpr (sizeof(T) == 2) {
#pragma unroll
    for (int k = 0; k < 32; k += 16) {
      u32 columns[2][4];
      b.load_square(columns[0], left, k);
      b.load_square(columns[1], left + 16, k);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (16 * i >= rows) break;
        u32 square[4];
        a.load_square(square, top + 16 * i, k);
#pragma unroll
        for (int j = 0; j < 4; ++j) mma<T>(sums[i][j], square, columns[j / 2][j % 2], columns[j / 2][j % 2 + 2]);
      }
    }
  } else {
    const int row = top + threadIdx.x % 32 / 4, column = left + threadIdx.x % 4 * 2;
#pragma unroll 2
    for (int k = 0; k < int(64 / sizeof(T)); ++k) {
#pragma unroll
      for (int n = 0; n < 64; ++n)
        sums[n / 16][n / 4 % 4][n % 4] += *a.at(row + n / 16 * 16 + n / 2 % 2 * 8, k) * *b.at(column + n / 4 % 4 * 8 + n % 2, k);
    }
  }
}

template <typename P, typename TA, typename TB, typename Store>
INLINE void compute_tile(const TA* a, const TB* b, const Tile& tile, Store store_result) {
  using T = typename P::T;
  using A = Stage<P, typename P::A>;
  using B = Stage<P, typename P::B>;
  const auto stage = [](int step) { return reinterpret_cast<T*>(shared_memory()) + step % P::kStages * 2 * A::kElements; };
  const int steps = tile.inner.tiles(P::kTileK);
  const int top = threadIdx.x / 128 * 64, left = threadIdx.x / 32 % 4 * 32;
  const int rows = tile.rows.end - tile.rows.origin - top;
  const bool has_results = top < P::kTileM && rows > 0 && tile.columns.origin + left < tile.columns.end;

  Wide<T> sums[4][4][4] = {};
  for (int step = 1 - P::kStages; step < steps; ++step) {
    async_wait<P::kStages - 2>();
    __syncthreads();
    if (const int next = step + P::kStages - 1; next < steps) {
      const Span inner{tile.inner.origin + next * P::kTileK, tile.inner.begin, tile.inner.end};
      A{stage(next)}.copy(a + tile.group * P::A::kGroup, tile.rows, inner);
      B{stage(next) + A::kElements}.copy(b + tile.group * P::B::kGroup, tile.columns, inner);
    }
    async_commit();
    if (step >= 0 && has_results) multiply<T>(sums, A{stage(step)}, B{stage(step) + A::kElements}, top, left, rows);
  }
  if (!has_results) return;
#pragma unroll
  for (int n = 0; n < 64; ++n) {
    const int row = tile.rows.origin + top + n / 16 * 16 + n / 2 % 2 * 8 + threadIdx.x % 32 / 4;
    const int column = tile.columns.origin + left + n / 4 % 4 * 8 + threadIdx.x % 4 * 2 + n % 2;
    if (tile.rows.has(row) && tile.columns.has(column)) store_result(tile, row, column, sums[n / 16][n / 4 % 4][n % 4]);
  }
}

// For any grid, and P::kThreads of 256 or more. It calls store_result(tile, row, column, sum) for each result.
template <typename P, typename TA, typename TB, typename Store>
INLINE void compute_tiles(const TA* a, const TB* b, const i32* ends, Store store_result) {
  TileWalk<Tiling<P>> walk(ends);
  for (int number = blockIdx.x; walk.seek(number); number += gridDim.x)
    compute_tile<Tiling<P>>(a, b, walk.tile(number), store_result);
}

template <typename P, typename T>
INLINE void grouped_matmul(const T* a, const T* b, const i32* ends, T* out) {
  compute_tiles<P>(a, b, ends, [&](const Tile& tile, int row, int column, Wide<T> sum) {
    result_of<P>(out, tile)[i64(row) * P::kN + column] = sum;
  });
}

}  // namespace portable
