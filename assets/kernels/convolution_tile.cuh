// A block's tile of a convolution, seen as a matrix product. Each of its kRows threads loads one row of the left
// operand, and sums 8 rows by kColumns / 8 columns.

constexpr int kEach = kColumns / 8;

struct Tile {
  Total totals[8][kEach] = {};

  INLINE static int row(int i) { return threadIdx.x / 8 * 8 + i; }
  INLINE static int column(int j) { return threadIdx.x % 8 * kEach + j; }

  // Adds kDepth products to each total. `right(depth, column)` loads the other operand.
  template <bool kAlongDepth, typename Right>
  INLINE void add(const Total (&own_row)[kDepth], Right right) {
    Total* const lefts = reinterpret_cast<Total*>(shared_memory());
    Total* const rights = lefts + kDepth * kRows;
    const int thread = threadIdx.x;
#pragma unroll
    for (int depth = 0; depth < kDepth; ++depth) lefts[depth * kRows + thread] = own_row[depth];
#pragma unroll
    for (int first = 0; first < kDepth * kColumns; first += kRows) {
      const int slot = first + thread;
      const int depth = kAlongDepth ? slot % kDepth : slot / kColumns;
      const int across = kAlongDepth ? slot / kDepth : slot % kColumns;
      if (slot < kDepth * kColumns) rights[depth * kRightPitch + across] = right(depth, across);
    }
    __syncthreads();
    const Total* const left = lefts + row(0);
    const Total* const own_right = rights + column(0);
#pragma unroll
    for (int depth = 0; depth < kDepth; ++depth) {
      Total factors[kEach];
#pragma unroll
      for (int j = 0; j < kEach; ++j) factors[j] = own_right[depth * kRightPitch + j];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const Total factor = left[depth * kRows + i];
#pragma unroll
        for (int j = 0; j < kEach; ++j) totals[i][j] += factor * factors[j];
      }
    }
    __syncthreads();
  }
};
