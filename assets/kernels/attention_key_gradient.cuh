// The keys' and the values' gradients. Working out the scores again here, with a block for some keys, is what lets
// the backward do without atomics.

INLINE void key_gradient(const Operands& all, GradOut all_grad_out, Statistics all_statistics, GradKey grad_key,
                         GradValue grad_value) {
  const Share share;
  const Operands own = all.of(share.batch, share.group);
  const GradOut grad_out = all_grad_out.of(share.batch, share.group);
  const Statistics own_statistics = all_statistics.of(share.batch, share.group);
  const Dropout dropout(all, share.batch, share.group);
  int begin = kCausal ? min(max(share.first - kDiagonal, 0), kQueries) * kFold : 0;
  int end = kWindow > 0 ? min(max(share.first + kOwn - 1 + kWindow - kDiagonal, 0), kQueries) * kFold : kRows;
  share.skip_hidden(own.shown, begin, end);
  share.take_split(begin, end);

  KeyTile keys;
  ValueTile values;
  QueryTile queries;
  GradOutTile gradients;
  MaskTile mask;
  StatisticsTile statistics;
  const auto start_loading_rows = [&](int row) {
    if (row >= end) return;
    queries.start_loading(own.queries, row);
    statistics.start_loading(own_statistics, 0, row);
    if constexpr (kHasMask) mask.start_loading(own.mask, row, share.first);
  };
  if (begin < end) {
    keys.start_loading(own.keys, share.first);
    values.start_loading(own.values, share.first);
  }
  start_loading_rows(begin);

  Sums<kKeySlice> of_keys = {};
  Sums<kValueSlice> of_values = {};
  for (int row = begin; row < end; row += kStreamed) {
    const Corner corner{row, share.first};
    const bool works = corner.warp_sees_any();
    wait_for_tiles();
    gradients.start_loading(grad_out, row);
    Scores weights;
    if (works) {
      compute_scores(weights, queries, keys, mask, corner);
      EACH_OF(weights) weights[i][j] = exp_of(weights[i][j] * Real(kUnit) - statistics.element(0, row_in_tile(i, j)));
    }
    wait_for_tiles();
    if (works) {
      Scores changes = {};
      if constexpr (kWantsKey) Warp::add_dots<kValueWidth>(changes, values, gradients);
      EACH_OF(weights) {
        const Real factor = dropout.factor(corner, i, j), expected = statistics.element(1, row_in_tile(i, j));
        changes[i][j] = (changes[i][j] * factor - expected) * weights[i][j] * Real(kScale);
        weights[i][j] *= factor;
      }
      if constexpr (kWantsKey) Warp::add_weighted(of_keys, changes, queries, share.slice * kKeySlice);
    }
    __syncthreads();
    start_loading_rows(row + kStreamed);
    if (kWantsValue && works) Warp::add_weighted(of_values, weights, gradients, share.slice * kValueSlice);
  }
  if constexpr (kWantsKey) store_slice(grad_key, of_keys, share);
  if constexpr (kWantsValue) store_slice(grad_value, of_values, share);
}
