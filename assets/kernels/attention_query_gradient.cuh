// The first kernel of attention's backward: the queries' gradient, and the mask's unless that is a sum. It leaves the
// other kernels two statistics of each row: its log-sum-exp, and the dot product of its result and that one's gradient.

struct RowStatistics {
  Real log_sum_exp[kThreadRows];
  Real expected[kThreadRows];

  INLINE RowStatistics(const Out& out, const GradOut& grad_out, const LogSumExp& saved, int first_row) {
    constexpr int V = Out::kVector < GradOut::kVector ? Out::kVector : GradOut::kVector;
#pragma unroll
    for (int i = 0; i < kThreadRows; ++i) {
      const int row = min(first_row + Warp::row(i), kRows - 1);
      Real dot = 0;
#pragma unroll 4
      for (int first = 0; first < kValueWidth; first += Warp::kLanes * V) {
        const int at = first + Warp::lane() * V;
        if (at >= kValueWidth) continue;
        const auto result = load<V>(out.at(row, at)), gradient = load<V>(grad_out.at(row, at));
#pragma unroll
        for (int n = 0; n < V; ++n) dot += result[n] * gradient[n];
      }
      expected[i] = dot;
      log_sum_exp[i] = *saved.at(row, 0);
    }
#pragma unroll
    for (int i = 0; i < kThreadRows; ++i) {
      expected[i] = row_sum(expected[i]);
      if (log_sum_exp[i] == -INF) log_sum_exp[i] = 0;  // a hidden row
    }
  }

  // They are padded to whole vectors.
  INLINE void store(const Statistics& to, int first_row) const {
#pragma unroll
    for (int i = 0; i < kThreadRows; ++i) {
      const int row = first_row + Warp::row(i);
      if (row >= Statistics::kColumns || Warp::lane() != 0) continue;
      *to.at(0, row) = row < kRows ? log_sum_exp[i] : 0;
      *to.at(1, row) = row < kRows ? expected[i] : 0;
    }
  }
};

INLINE void query_gradient(const Operands& all, Out out, GradOut all_grad_out, LogSumExp log_sum_exp,
                           Statistics statistics, GradQuery grad_query, GradMask grad_mask) {
  const Share share;
  const Operands own = all.of(share.batch, share.group);
  const GradOut grad_out = all_grad_out.of(share.batch, share.group);
  const Dropout dropout(all, share.batch, share.group);
  // The mask's gradient needs its zeros too.
  int begin = first_key_seen(share.first);
  int end = kWantsMask ? kKeys : kWantsQuery ? keys_seen(min(share.first + kOwn, kRows) - 1) : 0;
  if constexpr (!kWantsMask) share.skip_hidden(own.shown, begin, end);
  share.take_split(begin, end);

  QueryTile queries;
  GradOutTile gradients;
  KeyTile keys;
  ValueTile values;
  MaskTile mask;
  if (begin < end) {
    queries.start_loading(own.queries, share.first);
    gradients.start_loading(grad_out, share.first);
    values.start_loading(own.values, begin);
  }
  const RowStatistics rows(out.of(share.batch, share.group), grad_out, log_sum_exp.of(share.batch, share.group),
                           share.first);
  if (share.slice == 0 && share.split == 0) rows.store(statistics.of(share.batch, share.group), share.first);

  Sums<kKeySlice> results = {};
  for (int key = begin; key < end; key += kStreamed) {
    const Corner corner{share.first, key};
    const bool works = kWantsMask || corner.warp_sees_any();
    wait_for_tiles();
    keys.start_loading(own.keys, key);
    if constexpr (kHasMask) mask.start_loading(own.mask, share.first, key);
    Scores changes = {};
    if (works) Warp::add_dots<kValueWidth>(changes, gradients, values);
    wait_for_tiles();
    if (key + kStreamed < end) values.start_loading(own.values, key + kStreamed);
    if (!works) continue;
    Scores scores;
    compute_scores(scores, queries, keys, mask, corner);
    EACH_OF(scores) {
      const Real weight = exp_of(scores[i][j] * Real(kUnit) - rows.log_sum_exp[i]);
      changes[i][j] = (changes[i][j] * dropout.factor(corner, i, j) - rows.expected[i]) * weight;
    }
    if (kWantsMask && share.slice == 0)
      store_tile<Warp::kScoreRun>(grad_mask.of(share.batch, share.group), changes, share.first, key);
    EACH_OF(changes) changes[i][j] *= Real(kScale);
    if constexpr (kWantsQuery) Warp::add_weighted(results, changes, keys, share.slice * kKeySlice);
  }
  if constexpr (kWantsQuery) store_slice(grad_query, results, share);
}
