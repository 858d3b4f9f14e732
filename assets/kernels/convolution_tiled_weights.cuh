// w from x and y. A tile's rows are taps and x's channels, and its columns y's channels. It sums one of kSplits
// shares of y's positions.

extern "C" __global__ void __launch_bounds__(kRows)
    fused_kernel(const T* __restrict__ x, T* __restrict__ w, const T* __restrict__ y, Total* __restrict__ partials) {
  const Index rows = volume(taps()) * kFromChannels;
  Index block = blockIdx.x;
  const Index first_column = take(block, (kToChannels + kColumns - 1) / kColumns) * kColumns;
  const Index first_row = take(block, (rows + kRows - 1) / kRows) * kRows;
  const Index group = take(block, kGroups);
  const Index split = block;

  Index own = first_row + threadIdx.x;
  const bool has_row = own < rows;
  const T* const from = x + (group * kFromChannels + take(own, kFromChannels)) * kFromChannel;
  const Place shift = take(own, taps()) * dilation() - padding();
  const Index end = min((split + 1) * kShare, kBatch * volume(to_size()));
  Tile tile;
  for (Index first = split * kShare; first < end; first += kDepth) {
    Total values[kDepth];
#pragma unroll
    for (int depth = 0; depth < kDepth; ++depth) {
      Index image = first + depth;
      const Place source = take(image, to_size()) * stride() + shift;
      const bool is_there = has_row && first + depth < end && is_inside(source, from_size());
      values[depth] = is_there ? Total(from[image * kFromBatch + offset_of(source, from_strides())]) : Total(0);
    }
    tile.add<(kToChannel > 1)>(values, [&](int depth, int column) {
      if (first + depth >= end || first_column + column >= kToChannels) return Total(0);
      Index image = first + depth;
      const Index offset = offset_of(take(image, to_size()), to_strides());
      return Total(y[image * kToBatch + offset + (group * kToChannels + first_column + column) * kToChannel]);
    });
  }

#pragma unroll
  for (int i = 0; i < 8; ++i) {
    Index item = first_row + Tile::row(i);
    if (item >= rows) continue;
    const Index channel = take(item, kFromChannels);
    const Index row = group * kWeightGroup + channel * kWeightFrom + offset_of(take(item, taps()), tap_strides());
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      const Index column = first_column + Tile::column(j);
      if (column >= kToChannels) continue;
      if constexpr (kSplits == 1) {
        w[row + column * kWeightTo] = tile.totals[i][j];
      } else {
        partials[split * kWeights + row + column * kWeightTo] = tile.totals[i][j];
      }
    }
  }
}
