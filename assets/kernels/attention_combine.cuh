// Combines the partial results that several blocks left for one matrix, in a fixed order. A thread has one element.

struct Place {
  u32 batch, group;
  int row, column;

  INLINE Place() {
    const u64 index = u64(blockIdx.x) * kThreads + threadIdx.x, rows = index / Result::kColumns;
    column = index % Result::kColumns;
    row = rows % Result::kRows;
    group = rows / Result::kRows % kGroups;
    batch = rows / Result::kRows / kGroups;
  }

  template <typename M>
  INLINE Real part(M parts, u32 index, int at) const {
    return *parts.of(batch, group * kParts + index).at(row, at);
  }
};

template <typename Parts>
INLINE void add_parts(Parts parts, Result result) {
  const Place place;
  if (place.batch >= kBatches) return;
  Real total = 0;
#pragma unroll 8
  for (u32 part = 0; part < kParts; ++part) total += place.part(parts, part, place.column);
  *result.of(place.batch, place.group).at(place.row, place.column) = total;
}

// Each part's sums are relative to its own maximum. `log_sum_exp` may be null.
template <typename Parts, typename Statistics, typename LogSumExp>
INLINE void merge_softmaxes(Parts parts, Result result, Statistics statistics, LogSumExp log_sum_exp) {
  const Place place;
  if (place.batch >= kBatches) return;
  Real maximum = -INF, sum = 0, total = 0;
#pragma unroll 16
  for (u32 part = 0; part < kParts; ++part) maximum = fmax(maximum, place.part(statistics, part, 0));
  if (maximum == -INF) maximum = 0;
#pragma unroll 16
  for (u32 part = 0; part < kParts; ++part) {
    const Real shrink = exp(place.part(statistics, part, 0) - maximum);
    sum += place.part(statistics, part, 1) * shrink;
    total += place.part(parts, part, place.column) * shrink;
  }
  *result.of(place.batch, place.group).at(place.row, place.column) = sum == 0 ? 0 : total / sum;
  if (log_sum_exp.data != nullptr && place.column == 0)
    *log_sum_exp.of(place.batch, place.group).at(place.row, 0) = sum == 0 ? 0 : maximum + log(sum);
}
