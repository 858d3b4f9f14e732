// y from x, or with kBackward x from y. A tile's rows are positions, and its columns channels of one group.
// Going backward, a tile takes positions that are equal modulo the stride, since those meet the same taps.

extern "C" __global__ void __launch_bounds__(kRows)
    fused_kernel(T* __restrict__ x, const T* __restrict__ w, T* __restrict__ y, EPILOGUE_TENSORS char*) {
  Index block = blockIdx.x;
  const Index first_column = take(block, (kToChannels + kColumns - 1) / kColumns) * kColumns;
  const Index group = take(block, kGroups);
  const Place phase = take(block, phases());
  const Index first_row = block * kRows;
  const T* const from = (kBackward ? y : x) + group * kFromChannels * kFromChannel;
  T* const to = (kBackward ? x : y) + group * kToChannels * kToChannel;

  Index image = first_row + threadIdx.x;
  const Place own = take(image, positions());
  Tile tile;
  for (Index next = 0; next < volume(taps()); ++next) {
    Index rest = next;
    const Place tap = take(rest, taps());
    const Place shift = phase + padding() - tap * dilation();
    if (kBackward && !divides(stride(), shift)) continue;
    const Place source = kBackward ? own + shift / stride() : own * stride() - shift;
    const bool is_there = image < kBatch && is_inside(source, from_size());
    const T* const row = from + (is_there ? image * kFromBatch + offset_of(source, from_strides()) : 0);
    const T* const weights = w + group * kWeightGroup + offset_of(tap, tap_strides());
    for (Index first = 0; first < kFromChannels; first += kDepth) {
      Total values[kDepth];
#pragma unroll
      for (int depth = 0; depth < kDepth; depth += kVector) {
        Pack<T, kVector> vector;
        if (is_there && first + depth < kFromChannels) vector = load<kVector>(row + (first + depth) * kFromChannel);
#pragma unroll
        for (int lane = 0; lane < kVector; ++lane) values[depth + lane] = vector[lane];
      }
      tile.add<(kWeightFrom < kWeightTo)>(values, [&](int depth, int column) {
        if (first + depth >= kFromChannels || first_column + column >= kToChannels) return Total(0);
        return Total(weights[(first + depth) * kWeightFrom + (first_column + column) * kWeightTo]);
      });
    }
  }

#pragma unroll
  for (int i = 0; i < 8; ++i) {
    Index item = first_row + Tile::row(i);
    Place at = take(item, positions());
    if (kBackward) at = at * stride() + phase;
    if (item >= kBatch || !is_inside(at, to_size())) continue;
    const Index row = item * kToBatch + offset_of(at, to_strides());
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      const Index channel = first_column + Tile::column(j);
      const Index offset = row + channel * kToChannel;
      if (channel < kToChannels) to[offset] = FINISHED(tile.totals[i][j], offset, channel);
    }
  }
}
