// The gradient of a mask that is broadcast. A block adds up all the tiles of scores that fall on one tile of it.

// Where a block starts and ends along an axis: all of it if it is summed, and else the step that `index` names.
struct Span {
  int begin, end;

  INLINE Span(u32& index, bool is_summed, int size, int step) {
    const u32 count = is_summed ? 1 : (size + step - 1) / step;
    begin = index % count * step;
    end = is_summed ? size : min(begin + step, size);
    index /= count;
  }
};

INLINE void add_tile(Scores& totals, const Operands& all, GradOut grad_out, Statistics all_statistics, u32 batch,
                     u32 head, Corner corner) {
  const Operands own = all.of(batch, head);
  const Dropout dropout(all, batch, head);
  QueryTile queries;
  GradOutTile gradients;
  KeyTile keys;
  ValueTile values;
  MaskTile mask;
  __syncthreads();
  queries.start_loading(own.queries, corner.row);
  gradients.start_loading(grad_out.of(batch, head), corner.row);
  keys.start_loading(own.keys, corner.key);
  values.start_loading(own.values, corner.key);
  if constexpr (kHasMask) mask.start_loading(own.mask, corner.row, corner.key);
  wait_for_tiles();

  Scores scores, changes = {};
  compute_scores(scores, queries, keys, mask, corner);
  Warp::add_dots<kValueWidth>(changes, gradients, values);
  const Statistics statistics = all_statistics.of(batch, head / kStatisticsFold);
  EACH_OF(scores) {
    const int row = min(corner.row + Warp::row(i), kRows - 1) * kStatisticsFold + head % kStatisticsFold;
    const Real weight = exp_of(scores[i][j] * Real(kUnit) - *statistics.at(0, row));
    totals[i][j] += (changes[i][j] * dropout.factor(corner, i, j) - *statistics.at(1, row)) * weight;
  }
}

INLINE void mask_gradient(const Operands& all, GradOut grad_out, Statistics statistics, GradMask grad_mask) {
  constexpr bool kSumsRows = GradMask::kRows == 1, kSumsKeys = GradMask::kColumns == 1;
  u32 index = blockIdx.x;
  const Span keys(index, kSumsKeys, kKeys, kStreamed), rows(index, kSumsRows, kRows, kOwn);
  const Span heads(index, kSumsHeads, kGroups, 1), batches(index, kSumsBatches, kBatches, 1);
  Scores totals = {};
  for (int batch = batches.begin; batch < batches.end; ++batch) {
    for (int head = heads.begin; head < heads.end; ++head) {
      for (int row = rows.begin; row < rows.end; row += kOwn) {
        for (int key = keys.begin; key < keys.end; key += kStreamed)
          add_tile(totals, all, grad_out, statistics, batch, head, {row, key});
      }
    }
  }

  const ScratchTile scratch;
  EACH_OF(totals) *scratch.at(row_in_tile(i, j), key_in_tile(i, j)) = totals[i][j];
  __syncthreads();
  const int down = kSumsRows ? 1 : rows.end - rows.begin, across = kSumsKeys ? 1 : keys.end - keys.begin;
  for (int at = threadIdx.x; at < down * across; at += kThreads) {
    Real total = 0;
    for (int row = 0; row < (kSumsRows ? min(kOwn, kRows) : 1); ++row) {
      for (int key = 0; key < (kSumsKeys ? min(kStreamed, kKeys) : 1); ++key)
        total += scratch.element(at / across + row, at % across + key);
    }
    *grad_mask.of(batches.begin, heads.begin).at(rows.begin + at / across, keys.begin + at % across) = total;
  }
}
