// Faster kernels for the reference's matmul steps. gpu_source() puts them after the steps.

constexpr int kDepth = 16;            // of a tile, along k
constexpr int kSide = 16;             // threads along each side of a tile
constexpr int kEach = kTile / kSide;  // a thread's results along each side
static_assert(kSide * kSide == kThreads);

using Tile = double[kDepth][kTile + 1];

// Loads the tile whose corner is at `outer` and `inner`, with zeros beyond the matrix.
__device__ void load_tile(Tile& tile, const Matrix& matrix, Int batch, Int outer, Int outer_size, Int inner,
                          Int inner_size) {
  const bool along_k = matrix.inner_stride == 1;
  for (int slot = threadIdx.x; slot < kDepth * kTile; slot += kThreads) {
    const int depth = along_k ? slot % kDepth : slot / kTile;
    const int across = along_k ? slot / kDepth : slot % kTile;
    const Int offset = batch * matrix.batch_stride + (outer + across) * matrix.outer_stride +
                       (inner + depth) * matrix.inner_stride;
    const bool inside = outer + across < outer_size && inner + depth < inner_size;
    tile[depth][across] = inside ? plain_float(matrix.elements, offset) : 0.0;
  }
}

// What reference_matmul computes, for exact operands. A block takes one tile of the result.
__device__ __forceinline__ void multiply_tile(const MatmulStep& step, Int tile) {
  __shared__ Tile a;
  __shared__ Tile b;
  const Int tiles_m = (step.m + kTile - 1) / kTile;
  const Int tiles_n = (step.n + kTile - 1) / kTile;
  const Int batch = tile / tiles_n / tiles_m;
  const Int first_row = tile / tiles_n % tiles_m * kTile;
  const Int first_column = tile % tiles_n * kTile;
  const int y = threadIdx.x / kSide;
  const int x = threadIdx.x % kSide;

  double sums[kEach][kEach] = {};
  double sizes[kEach][kEach] = {};
  for (Int inner = 0; inner < step.k; inner += kDepth) {
    load_tile(a, step.a, batch, first_row, step.m, inner, step.k);
    load_tile(b, step.b, batch, first_column, step.n, inner, step.k);
    __syncthreads();
#pragma unroll 4
    for (int depth = 0; depth < kDepth; ++depth) {
#pragma unroll
      for (int i = 0; i < kEach; ++i) {
#pragma unroll
        for (int j = 0; j < kEach; ++j) {
          const double left = a[depth][y + i * kSide];
          const double right = b[depth][x + j * kSide];
          sums[i][j] = fma(left, right, sums[i][j]);
          sizes[i][j] = fma(fabs(left), fabs(right), sizes[i][j]);
        }
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < kEach; ++i) {
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      const Int row = first_row + y + i * kSide;
      const Int column = first_column + x + j * kSide;
      if (row < step.m && column < step.n) {
        store_product(step, (batch * step.m + row) * step.n + column, sums[i][j], sizes[i][j], 0);
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    reference_tiled_matmul(const __grid_constant__ MatmulStep step) {
  multiply_tile(step, blockIdx.x);
}

// Each group has blocks enough for the whole result, and those beyond its own rows do nothing.
extern "C" __global__ void __launch_bounds__(kThreads, 2)
    reference_tiled_groups(const __grid_constant__ GroupedStep step) {
  const Int tiles = gridDim.x / step.groups;
  GroupSpan span;
  while (span.group < blockIdx.x / tiles) span = next_group(step, span);
  const MatmulStep product = product_of(step, span);
  const Int tile = blockIdx.x % tiles;
  if (tile / ((product.n + kTile - 1) / kTile) * kTile < product.m) multiply_tile(product, tile);
}

// For a few very long sums, as a convolution's weight gradient has. A block takes one element of the result.
extern "C" __global__ void __launch_bounds__(kThreads, 2)
    reference_long_matmul(const __grid_constant__ MatmulStep step) {
  __shared__ double sums[kThreads];
  __shared__ double sizes[kThreads];
  const Int item = blockIdx.x;
  const Int batch = item / step.n / step.m;
  const Int row = batch * step.a.batch_stride + item / step.n % step.m * step.a.outer_stride;
  const Int column = batch * step.b.batch_stride + item % step.n * step.b.outer_stride;
  double sum = 0;
  double size = 0;
#pragma unroll 4
  for (Int i = threadIdx.x; i < step.k; i += kThreads) {
    const double term = plain_float(step.a.elements, row + i * step.a.inner_stride) *
                        plain_float(step.b.elements, column + i * step.b.inner_stride);
    sum += term;
    size += fabs(term);
  }
  sums[threadIdx.x] = sum;
  sizes[threadIdx.x] = size;
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x >= half) continue;
    sums[threadIdx.x] += sums[threadIdx.x + half];
    sizes[threadIdx.x] += sizes[threadIdx.x + half];
  }
  if (threadIdx.x == 0) store_product(step, item, sums[0], sizes[0], 0);
}
