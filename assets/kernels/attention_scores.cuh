// What all of attention's kernels do with a tile of scores. The call's sizes and types are declared before this.
// A block owns kOwn rows, and goes through the keys kStreamed at a time. With kByKey it owns keys, goes through the
// rows, and holds the scores transposed. A row is one query of one head of the block's group.

#define EACH_OF(array)                                                           \
  _Pragma("unroll") for (int i = 0; i < kThreadRows; ++i)                        \
  _Pragma("unroll") for (int j = 0; j < int(sizeof(array[0]) / sizeof(Real)); ++j)

constexpr int kRows = kQueries * kFold;
constexpr int kOwn = kThreads / 32 * Warp::kRows;

template <int Columns>
using Sums = Real[kThreadRows][Columns / Warp::kLanes];
using Scores = Sums<kStreamed>;

// Of a thread's element `j`, where they come in runs of N.
template <int N>
INLINE int column(int j) {
  return j / N * N * Warp::kLanes + Warp::lane() * N + j % N;
}
INLINE int row_in_tile(int i, int j) { return kByKey ? column<Warp::kScoreRun>(j) : Warp::row(i); }
INLINE int key_in_tile(int i, int j) { return kByKey ? Warp::row(i) : column<Warp::kScoreRun>(j); }

INLINE Real row_sum(Real x) {
#pragma unroll
  for (int step = 1; step < Warp::kLanes; step *= 2) x += __shfl_xor_sync(~0u, x, step * Warp::kLaneStep);
  return x;
}
INLINE Real row_maximum(Real x) {
#pragma unroll
  for (int step = 1; step < Warp::kLanes; step *= 2) x = fmax(x, __shfl_xor_sync(~0u, x, step * Warp::kLaneStep));
  return x;
}

// exp(x factor), for a constant factor.
INLINE float exp_of(float x, double factor = 1) { return quick_exp2(x * float(factor * 1.4426950408889634)); }
INLINE double exp_of(double x, double factor = 1) { return exp(x * factor); }

struct Operands {
  Queries queries;
  Keys keys;
  Values values;
  Mask mask;
  Shown shown;  // for each cell of the mask, whether it shows any score
  const i64* saved_seed;

  INLINE Operands of(u32 batch, u32 group) const {
    return {queries.of(batch, group), keys.of(batch, group), values.of(batch, group), mask.of(batch, group),
            shown.of(batch, group), saved_seed};
  }
};

// What a block does: a slice of the results' columns, over its split of the streamed tiles.
struct Share {
  u32 batch, group, slice, split;
  int first;  // of the rows or keys that it owns

  // The longest causal tiles start first, in sections of heads that fit in L2.
  INLINE Share() {
    constexpr u32 kTiles = ((kByKey ? kKeys : kRows) + kOwn - 1) / kOwn;
    slice = blockIdx.x % kSlices;
    split = blockIdx.x / kSlices % kSplits;
    const u32 index = blockIdx.x / kSlices / kSplits;
    const u32 start = index / (kSection * kTiles) * kSection, within = index % (kSection * kTiles);
    const u32 size = kBatches * kGroups % kSection == 0 ? kSection : min(kSection, kBatches * kGroups - start);
    batch = (start + within % size) / kGroups;
    group = (start + within % size) % kGroups;
    first = (kByKey ? within / size : kTiles - 1 - within / size) * kOwn;
  }

  template <typename M>
  INLINE M part_of(M results) const {
    return results.of(batch, group * kSplits + split);
  }

  // Takes what the mask hides from this block off both ends of a range of the streamed axis.
  INLINE void skip_hidden(const Shown& shown, int& begin, int& end) const {
    if constexpr (!kSkipsCells) return;
    int low = end, high = begin;
    for (int own = first / kCell; own * kCell < min(first + kOwn, kByKey ? kKeys : kRows); ++own) {
      for (int cell = threadIdx.x % 32; cell * kCell < (kByKey ? kRows : kKeys); cell += 32) {
        if (*(kByKey ? shown.at(cell, own) : shown.at(own, cell)) == 0) continue;
        low = min(low, cell * kCell);
        high = max(high, (cell + 1) * kCell);
      }
    }
    for (int step = 1; step < 32; step *= 2) {
      low = min(low, __shfl_xor_sync(~0u, low, step));
      high = max(high, __shfl_xor_sync(~0u, high, step));
    }
    begin = max(begin, low);
    end = min(end, high);
  }

  // Narrows a range of the streamed axis to this block's tiles of it.
  INLINE void take_split(int& begin, int& end) const {
    const int skipped = begin / kStreamed;
    const i64 tiles = end > begin ? (end + kStreamed - 1) / kStreamed - skipped : 0;
    begin = (skipped + tiles * split / kSplits) * kStreamed;
    end = (skipped + tiles * (split + 1) / kSplits) * kStreamed;
  }
};

// The row sees the keys from the first of these up to the second.
INLINE int first_key_seen(int row) { return kWindow > 0 ? max(row / kFold + kDiagonal + 1 - kWindow, 0) : 0; }
INLINE int keys_seen(int row) { return kCausal ? min(kKeys, row / kFold + kDiagonal + 1) : kKeys; }

// A tile of scores, by its corner.
struct Corner {
  int row, key;

  INLINE int warp_row() const { return row + (kByKey ? 0 : Warp::first_row()); }
  INLINE int warp_key() const { return key + (kByKey ? Warp::first_row() : 0); }
  INLINE int warp_last_row() const { return warp_row() + (kByKey ? kStreamed : Warp::kRows) - 1; }
  INLINE int warp_key_end() const { return warp_key() + (kByKey ? Warp::kRows : kStreamed); }
  INLINE bool warp_sees_any() const {
    if (!kCausal && (kByKey ? kKeys : kRows) % kOwn == 0) return true;
    return warp_row() < kRows && warp_key() < keys_seen(min(warp_last_row(), kRows - 1)) &&
           warp_key_end() > first_key_seen(warp_row());
  }
  INLINE bool warp_sees_all() const {
    if (!kCausal && kKeys % (kByKey ? kOwn : kStreamed) == 0 && kRows % (kByKey ? kStreamed : kOwn) == 0) return true;
    return warp_last_row() < kRows && warp_key_end() <= keys_seen(warp_row()) &&
           warp_key() >= first_key_seen(warp_last_row());
  }
};

// Scores are held in units of this, which saves a multiplication where no mask is added to them.
constexpr bool kAddsMask = kHasMask && !is_same<Mask::Element, bool>;
constexpr bool kScalesLate = !kAddsMask && kScale > 1e-9 && kScale < 1e9;
constexpr double kUnit = kScalesLate ? kScale : 1;

INLINE void compute_scores(Scores& scores, const QueryTile& queries, const KeyTile& keys, const MaskTile& mask,
                           Corner corner) {
  EACH_OF(scores) scores[i][j] = 0;
  if constexpr (kByKey) Warp::add_dots<kKeyWidth>(scores, keys, queries);
  else Warp::add_dots<kKeyWidth>(scores, queries, keys);
  if constexpr (!kScalesLate) EACH_OF(scores) scores[i][j] *= Real(kScale);
  if constexpr (kHasMask) {
    EACH_OF(scores) {
      const auto given = mask.element(row_in_tile(i, j), key_in_tile(i, j));
      scores[i][j] = kAddsMask ? scores[i][j] + Real(given) : Real(given) != 0 ? scores[i][j] : -INF;
    }
  }
  if (corner.warp_sees_all()) return;
  EACH_OF(scores) {
    const int row = corner.row + row_in_tile(i, j), key = corner.key + key_in_tile(i, j);
    if (key >= (row < kRows ? keys_seen(row) : 0) || (kWindow > 0 && key < first_key_seen(row))) scores[i][j] = -INF;
  }
}

// An index, as the first of two that are 8 apart, and which of them it is.
struct Paired {
  u64 first;
  u32 which;

  // In an `aligned` tile a thread's `start` is the first of its pair, and the constant `step` decides the rest. The
  // compiler then sees which weights share a random number, and saves the generator a multiplication.
  INLINE Paired(u32 start, u32 step, bool aligned)
      : first(aligned ? u64(start) + (step & ~8u) : (start + step) & ~8u), which((aligned ? step : start + step) / 8 % 2) {}
};

// The weights of a pair of queries and a pair of keys take 15 bits each of one random number, which comes from the
// first one's position in [batch, heads, queries, keys].
struct Dropout {
  u64 seed, first_head;

  INLINE Dropout(const Operands& operands, u32 batch, u32 group)
      : seed(kSeedIsSaved ? *operands.saved_seed : kSeed), first_head((u64(batch) * kGroups + group) * kFold) {}

  // What the weight is multiplied by.
  INLINE Real factor(Corner corner, int i, int j) const {
    if constexpr (!kDrops) return 1;
    constexpr bool kAligned = Warp::kRows % 16 == 0 && kStreamed % 16 == 0;
    const u32 top = corner.row + row_in_tile(0, 0), down = row_in_tile(i, j) - row_in_tile(0, 0);
    const Paired query = kFold == 1 ? Paired(top, down, kAligned) : Paired((top + down) / kFold, 0, false);
    const Paired key(corner.key + key_in_tile(0, 0), key_in_tile(i, j) - key_in_tile(0, 0), kAligned);
    const u64 position = ((first_head + (top + down) % kFold) * kQueries + query.first) * kKeys + key.first;
    const u32 bits = random_bits(seed, position) >> (32 * query.which + 16 * key.which);
    return (bits & 0x7fff) >= kLeastKept ? Real(kDropoutScale) : 0;
  }
};

// Stores the part of a block's sums that is inside the matrix. A thread has them in runs of N.
template <int N, typename M, int Columns>
INLINE void store_tile(const M& to, const Real (&sums)[kThreadRows][Columns], int first_row, int first_column) {
  constexpr int V = N < M::kVector ? N : M::kVector;
  EACH_OF(sums) {
    const int row = first_row + Warp::row(i), at = first_column + column<N>(j);
    if (j % V != 0 || row >= M::kRows || at >= M::kColumns) continue;
    Wide<typename M::Element> values[V];
#pragma unroll
    for (int n = 0; n < V; ++n) values[n] = sums[i][j / V * V + n];
    store<V>(to.at(row, at), values);
  }
}

template <typename M, int Columns>
INLINE void store_slice(const M& to, const Real (&sums)[kThreadRows][Columns], const Share& share) {
  store_tile<Warp::kRun<Columns>>(share.part_of(to), sums, share.first, share.slice * Columns * Warp::kLanes);
}
