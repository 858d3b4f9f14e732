// The tensors of attention as matrices, their tiles, and the two products that a warp takes of tiles.

// One matrix for each batch and group of heads. The `Fold` heads of a group are interleaved as rows, and `Sharers`
// neighbouring groups have the same matrix. Runs of `Vector` elements are aligned.
template <typename E, int Rows, int Columns, i64 BatchStride, i64 HeadStride, i64 RowStride, i64 ColumnStride,
          u32 Fold, u32 Sharers, int Vector>
struct Matrices {
  using Element = E;
  static constexpr int kRows = Rows, kColumns = Columns, kVector = Vector;
  E* data;

  INLINE Matrices of(u32 batch, u32 group) const {
    return {data + batch * BatchStride + group * Fold / Sharers * HeadStride};
  }
  INLINE E* at(int row, int column) const {
    if constexpr (Fold == 1) return data + row * RowStride + column * ColumnStride;
    else return data + row / Fold * RowStride + row % Fold * HeadStride + column * ColumnStride;
  }
};

template <typename E, int N>
struct alignas(N * sizeof(E)) Run {
  E each[N];
};

// A tile in shared memory, with zeros where it hangs over its matrix. A tile of one row stands for equal rows.
template <typename M, int Rows, int Columns, int Pitch, int Offset, int Threads>
struct SharedTile {
  using E = typename M::Element;
  E* const data = reinterpret_cast<E*>(shared_memory() + Offset);

  INLINE E* at(int row, int column) const { return data + (Rows == 1 ? 0 : row * Pitch) + column; }
  INLINE E element(int row, int column) const { return *at(row, column); }
  template <int N>
  INLINE Run<E, N> run(int row, int column) const {
    return *reinterpret_cast<const Run<E, N>*>(at(row, column));
  }

  // The whole block calls it. The tile is ready after `wait_for_tiles`.
  INLINE void start_loading(const M& from, int first_row, int first_column = 0) {
    constexpr int kBytes = M::kVector * sizeof(E);
    constexpr int kAcross = Columns / M::kVector < Threads ? Columns / M::kVector : Threads;
    constexpr int kDown = Threads / kAcross;
    const int top = threadIdx.x / kAcross, left = threadIdx.x % kAcross * M::kVector;
    if (Threads % kAcross != 0 && top >= kDown) return;
#pragma unroll 16
    for (int down = 0; down < Rows; down += kDown) {
      for (int across = 0; across < Columns; across += kAcross * M::kVector) {
        const int row = top + down, column = left + across;
        if ((Rows % kDown != 0 && row >= Rows) || column >= Columns) continue;
        const bool inside = first_row + row < M::kRows && first_column + column < M::kColumns;
        const E* const source = from.at(first_row + row, first_column + column);
        if constexpr (kBytes >= 4) async_copy_if<kBytes>(inside, at(row, column), source);
        else *as_bits(at(row, column)) = inside ? *as_bits(source) : 0;
      }
    }
  }
};

// The same, read from where it lies.
template <typename M>
struct GlobalTile {
  using E = Wide<typename M::Element>;
  M matrix;
  int top, left;

  INLINE E element(int row, int column) const {
    return top + row < M::kRows && left + column < M::kColumns ? E(*matrix.at(top + row, left + column)) : E(0);
  }
  template <int N>
  INLINE Run<E, N> run(int row, int column) const {
    Run<E, N> values;
#pragma unroll
    for (int n = 0; n < N; ++n) values.each[n] = element(row, column + n);
    return values;
  }
  INLINE void start_loading(const M& from, int first_row, int first_column = 0) {
    matrix = from;
    top = first_row;
    left = first_column;
  }
};

// It also says that no warp still reads what was loaded before.
INLINE void wait_for_tiles() {
  async_commit();
  async_wait<0>();
  __syncthreads();
}

// In both kinds of warp, a thread has `Rows` rows of each result, and shares each row with kLanes - 1 others.
// Its columns come in runs, and `column` finds them.

template <typename T, int Rows>
struct TensorCoreWarp {
  static constexpr int kLanes = 4, kLaneStep = 1, kRows = 8 * Rows, kScoreRun = 2;
  template <int Width>
  static constexpr int kRun = 2;

  static INLINE int first_row() { return threadIdx.x / 32 * kRows; }
  static INLINE int row(int i) { return first_row() + threadIdx.x % 32 / 4 + i * 8; }
  static INLINE int lane() { return threadIdx.x % 4; }

  // sums += left right^T, over `Width` columns.
  template <int Width, int Columns, typename Left, typename Right>
  static INLINE void add_dots(float (&sums)[Rows][Columns], const Left& left, const Right& right) {
    const int lane = threadIdx.x % 32;
#pragma unroll 8
    for (int k = 0; k < Width; k += 16) {
      u32 a[Rows / 2][4];
#pragma unroll
      for (int m = 0; m < Rows / 2; ++m)
        load_fragments<false>(a[m], left.at(first_row() + m * 16 + lane % 16, k + lane / 16 * 8));
#pragma unroll
      for (int j = 0; j < Columns; j += 4) {
        u32 b[4];
        load_fragments<false>(b, right.at(j * 4 + lane / 16 * 8 + lane % 8, k + lane / 8 % 2 * 8));
        multiply(sums, j, a, b);
      }
    }
  }

  // sums += weights right, from that column of `right` on. The weights are rounded to T.
  template <int Width, int Columns, typename Right>
  static INLINE void add_weighted(float (&sums)[Rows][Width], const float (&weights)[Rows][Columns],
                                  const Right& right, int first_column) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int k = 0; k < Columns; k += 4) {
      u32 a[Rows / 2][4];
#pragma unroll
      for (int i = 0; i < Rows * 2; ++i) {
        const float* const pair = &weights[i / 4 * 2 + i % 2][k + (i & 2)];
        a[i / 4][i % 4] = is_same<T, bf16> ? pack_bf16(pair[0], pair[1]) : pack_f16(pair[0], pair[1]);
      }
#pragma unroll
      for (int j = 0; j < Width; j += 4) {
        u32 b[4];
        load_fragments<true>(b, right.at(k * 4 + lane % 16, first_column + j * 4 + lane / 16 * 8));
        multiply(sums, j, a, b);
      }
    }
  }

  template <int Columns>
  static INLINE void multiply(float (&sums)[Rows][Columns], int first, const u32 (&a)[Rows / 2][4], const u32 (&b)[4]) {
#pragma unroll
    for (int step = 0; step < Rows; ++step) {
      const int i = step & ~1, half = step % 2 * 2, j = first + half;
      float c[4] = {sums[i][j], sums[i][j + 1], sums[i + 1][j], sums[i + 1][j + 1]};
      mma<T>(c, a[i / 2], b[half], b[half + 1]);
      sums[i][j] = c[0], sums[i][j + 1] = c[1], sums[i + 1][j] = c[2], sums[i + 1][j + 1] = c[3];
    }
  }
};

// Shared memory serves a warp's 16-byte loads twice as fast when the lanes that differ in bit 0, or in bit 1, have
// the same address. So bit 0 picks a row and bit 1 a column. Weights pass between lanes through `Scratch`.
template <typename T, int Rows, typename Scratch>
struct FmaWarp {
  using Real = Wide<T>;
  static constexpr int kLanes = 8, kLaneStep = 2, kRows = 4 * Rows, kScoreRun = 1, kStep = 16 / sizeof(Real);
  template <int Width>
  static constexpr int kRun = Width % kStep == 0 ? kStep : 2;

  static INLINE int first_row() { return threadIdx.x / 32 * kRows; }
  static INLINE int row(int i) { return first_row() + (threadIdx.x & 1) + (threadIdx.x >> 3 & 2) + i * 4; }
  static INLINE int lane() { return threadIdx.x / 2 % 8; }

  template <int Width, int Columns, typename Left, typename Right>
  static INLINE void add_dots(Real (&sums)[Rows][Columns], const Left& left, const Right& right) {
    const int top = row(0), own = lane();
#pragma unroll 2
    for (int k = 0; k < Width; k += kStep) {
      Run<Real, kStep> a[Rows];
#pragma unroll
      for (int i = 0; i < Rows; ++i) a[i] = left.template run<kStep>(top + i * 4, k);
#pragma unroll
      for (int j = 0; j < Columns; ++j) {
        const Run<Real, kStep> b = right.template run<kStep>(own + j * 8, k);
#pragma unroll
        for (int n = 0; n < kStep; ++n) {
#pragma unroll
          for (int i = 0; i < Rows; ++i) sums[i][j] += a[i].each[n] * b.each[n];
        }
      }
    }
  }

  template <int Width, int Columns, typename Right>
  static INLINE void add_weighted(Real (&sums)[Rows][Width], const Real (&weights)[Rows][Columns], const Right& right,
                                  int first_column) {
    constexpr int N = kRun<Width>;
    const Scratch scratch;
    const int top = row(0), own = lane();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < Rows; ++i) {
#pragma unroll
      for (int j = 0; j < Columns; ++j) *scratch.at(top + i * 4, own + j * 8) = T(weights[i][j]);
    }
    __syncwarp();
#pragma unroll 2
    for (int k = 0; k < Columns * 8; k += kStep) {
      Run<Real, kStep> a[Rows];
#pragma unroll
      for (int i = 0; i < Rows; ++i) a[i] = scratch.template run<kStep>(top + i * 4, k);
#pragma unroll
      for (int step = 0; step < kStep; ++step) {
#pragma unroll
        for (int j = 0; j < Width; j += N) {
          const Run<Real, N> b = right.template run<N>(k + step, first_column + own * N + j * 8);
#pragma unroll
          for (int n = 0; n < N; ++n) {
#pragma unroll
            for (int i = 0; i < Rows; ++i) sums[i][j + n] += a[i].each[step] * b.each[n];
          }
        }
      }
    }
  }
};
