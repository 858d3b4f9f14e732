// Attention's forward. Each row keeps the largest score so far, and its sums are relative to that.

struct RunningSoftmax {
  Real maximum[kThreadRows];
  Real sum[kThreadRows];  // of this thread's columns

  INLINE RunningSoftmax() {
#pragma unroll
    for (int i = 0; i < kThreadRows; ++i) maximum[i] = -INF, sum[i] = 0;
  }

  // Turns the scores into weights, and rescales the earlier tiles' results to match.
  INLINE void add(Scores& scores, Sums<kValueSlice>& results) {
    Real origin[kThreadRows], shrink[kThreadRows];
#pragma unroll
    for (int i = 0; i < kThreadRows; ++i) {
      Real largest = maximum[i];
#pragma unroll
      for (const Real score : scores[i]) largest = fmax(largest, score);
      largest = row_maximum(largest);
      origin[i] = largest == -INF ? 0 : largest;
      shrink[i] = exp_of(maximum[i] - origin[i], kUnit);
      maximum[i] = largest;
      sum[i] *= shrink[i];
    }
    EACH_OF(results) results[i][j] *= shrink[i];
    EACH_OF(scores) sum[i] += scores[i][j] = exp_of(scores[i][j] - origin[i], kUnit);
  }
};

// A split leaves its results undivided, with each row's maximum and sum. Otherwise a row has its log-sum-exp.
INLINE void finish_rows(const RunningSoftmax& softmax, Sums<kValueSlice>& results, const Statistics& statistics,
                        const Share& share) {
#pragma unroll
  for (int i = 0; i < kThreadRows; ++i) {
    const Real sum = row_sum(softmax.sum[i]), maximum = softmax.maximum[i] * Real(kUnit);
    const int row = share.first + Warp::row(i);
    const bool writes = kKeepsStatistics && row < kRows && Warp::lane() == 0 && share.slice == 0;
    if constexpr (kSplits > 1) {
      if (writes) *statistics.at(row, 0) = maximum, *statistics.at(row, 1) = sum;
    } else {
      if (writes) *statistics.at(row, 0) = sum == 0 ? 0 : maximum + log(sum);
      const Real reciprocal = 1 / sum;
#pragma unroll
      for (Real& result : results[i]) result = sum == 0 ? 0 : result * reciprocal;
    }
  }
}

INLINE void attend(const Operands& all, Out out, Statistics statistics) {
  const Share share;
  const Operands own = all.of(share.batch, share.group);
  const Dropout dropout(all, share.batch, share.group);
  int begin = first_key_seen(share.first), end = keys_seen(min(share.first + kOwn, kRows) - 1);
  share.skip_hidden(own.shown, begin, end);
  share.take_split(begin, end);

  QueryTile queries;
  KeyTile keys;
  ValueTile values;
  MaskTile mask;
  const auto start_loading_keys = [&](int key) {
    if (key >= end) return;
    keys.start_loading(own.keys, key);
    if constexpr (kHasMask) mask.start_loading(own.mask, share.first, key);
  };
  if (begin < end) queries.start_loading(own.queries, share.first);
  start_loading_keys(begin);

  RunningSoftmax softmax;
  Sums<kValueSlice> results = {};
  for (int key = begin; key < end; key += kStreamed) {
    const Corner corner{share.first, key};
    const bool works = corner.warp_sees_any();
    wait_for_tiles();
    values.start_loading(own.values, key, share.slice * kValueSlice);
    Scores scores;
    if (works) compute_scores(scores, queries, keys, mask, corner);
    wait_for_tiles();
    start_loading_keys(key + kStreamed);
    if (!works) continue;
    softmax.add(scores, results);
    if constexpr (kDrops) EACH_OF(scores) scores[i][j] *= dropout.factor(corner, i, j);
    Warp::add_weighted(results, scores, values, 0);
  }
  finish_rows(softmax, results, share.part_of(statistics), share);
  store_slice(out, results, share);
}
