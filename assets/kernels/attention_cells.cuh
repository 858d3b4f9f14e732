// Notes the square cells of a mask that hide every score, so that the other kernels can skip them. A block has a cell.

INLINE void find_shown_cells(Mask all_masks, Shown shown) {
  constexpr int V = Mask::kVector, kAcross = kCell / V;
  const u32 column = blockIdx.x % Shown::kColumns, row = blockIdx.x / Shown::kColumns % Shown::kRows;
  const u32 matrix = blockIdx.x / Shown::kColumns / Shown::kRows;
  const Mask mask = all_masks.of(matrix / kGroups, matrix % kGroups);
  bool shows = false;
#pragma unroll 4
  for (int first = 0; first < kCell * kAcross; first += kThreads) {
    const int at = first + threadIdx.x, down = row * kCell + at / kAcross, key = column * kCell + at % kAcross * V;
    if (down >= kDistinctRows || key >= Mask::kColumns) continue;
    const auto given = load<V>(mask.at(down, key));
#pragma unroll
    for (int n = 0; n < V; ++n) {
      if (key + n < Mask::kColumns) shows |= is_same<Mask::Element, bool> ? given[n] != 0 : given[n] != -INF;
    }
  }
  shows = __syncthreads_or(shows);
  if (threadIdx.x == 0) *shown.of(matrix / kGroups, matrix % kGroups).at(row, column) = shows;
}
