// The positions that sort each row of a tensor. Blocks sort chunks of a row with a bitonic network, and later stages of
// the same launch merge those runs. Every run is cut short to the number of positions that are wanted.
//
// A problem P gives T, Key, kDescending, kRows, kLength and kWanted; from(row), to(row) and the strides along a row; and
// the kernel's choices: kThreads, kWidth, kEach, kFolds, kMerges, kWays, kMergesTiles and first_block(stage).

// An element and its position. No two are equal, so any way of sorting them is stable.
template <typename Key>
struct alignas(2 * sizeof(Key)) SortItem {
  u32 position;
  Key key;

  INLINE bool operator<(const SortItem& other) const {
    if constexpr (sizeof(Key) == 4) {
      return (u64(key) << 32 | position) < (u64(other.key) << 32 | other.position);
    } else {
      return (key < other.key) | ((key == other.key) & (position < other.position));
    }
  }
};

// An unsigned integer in the same order. All NaNs are equal and largest, and -0 equals 0.
template <typename Key, typename T>
INLINE Key sort_key(T x) {
  constexpr Key kSign = Key(1) << (8 * sizeof(Key) - 1);
  if constexpr (is_float<T>) {
    const Key bits = bit_cast<Key>(x), size = bits & ~kSign;
    return size > bit_cast<Key>(T(INF)) ? ~Key(0) : bits == size ? kSign + size : kSign - size;
  } else {
    return T(-1) < T(0) ? Key(x) ^ kSign : Key(x);
  }
}

INLINE constexpr u64 power_of(u64 base, int exponent) { return exponent == 0 ? 1 : base * power_of(base, exponent - 1); }

template <typename P>
struct Sorter {
  using T = typename P::T;
  using Key = typename P::Key;
  using Item = SortItem<Key>;
  static constexpr u32 kSorters = P::kWidth / P::kEach;  // threads to a chunk
  static constexpr u32 kChunk = P::kWidth * P::kFolds;

  // The sorted runs after `Stage`. Each covers kSpan elements of its row.
  template <int Stage>
  struct Runs {
    static constexpr u64 kSpan = kChunk * power_of(P::kWays, Stage);
    static constexpr u32 kCount = (P::kLength + kSpan - 1) / kSpan;
    static constexpr u32 kFull = kSpan < P::kWanted ? kSpan : P::kWanted;
    static constexpr u32 kRest = P::kLength - (kCount - 1) * kSpan;
    static constexpr u32 kLast = kRest < kFull ? kRest : kFull;
    static constexpr u32 kItems = (kCount - 1) * kFull + kLast;  // of a row

    static INLINE u32 length(u32 run) { return run + 1 < kCount ? kFull : run < kCount ? kLast : 0; }
  };

  const T* x;
  i64* positions;
  Item* scratch;  // two halves, which the stages write in turn

  template <int Stage>
  INLINE Item* run_at(i64 row, u32 run) const {
    return scratch + Stage % 2 * P::kRows * Runs<0>::kItems + row * Runs<Stage>::kItems + run * Runs<Stage>::kFull;
  }

  template <int Stage>
  INLINE void put(i64 row, u32 run, u32 rank, Item item) const {
    if (row >= P::kRows || rank >= Runs<Stage>::length(run)) return;
    if constexpr (Stage == P::kMerges) {
      positions[P::to(row) + rank * P::kResultStride] = item.position;
    } else {
      run_at<Stage>(row, run)[rank] = item;
    }
  }

  // What lies beyond the row sorts last.
  INLINE Item get(const T* row, u32 position) const {
    const Key key = sort_key<Key>(Wide<T>(row[min(position, P::kLength - 1) * P::kStride]));
    return {position, position >= P::kLength ? ~Key(0) : P::kDescending ? ~key : key};
  }

  // ---- The first stage ----

  // Keeps the lesser or the greater of each item and that of the thread at threadIdx.x ^ `distance`.
  static INLINE void exchange(Item (&items)[P::kEach], u32 distance, bool keeps_lesser) {
    if (kSorters > 32 && distance >= 32) {
      Item* const shared = reinterpret_cast<Item*>(shared_memory());
#pragma unroll
      for (u32 i = 0; i < P::kEach; ++i) shared[i * P::kThreads + threadIdx.x] = items[i];
      __syncthreads();
#pragma unroll
      for (u32 i = 0; i < P::kEach; ++i) {
        const Item other = shared[i * P::kThreads + (threadIdx.x ^ distance)];
        if ((other < items[i]) == keeps_lesser) items[i] = other;
      }
      __syncthreads();
      return;
    }
#pragma unroll
    for (u32 i = 0; i < P::kEach; ++i) {
      const Item other{__shfl_xor_sync(~0u, items[i].position, distance), __shfl_xor_sync(~0u, items[i].key, distance)};
      if ((other < items[i]) == keeps_lesser) items[i] = other;
    }
  }

  // Leaves the items of ranks `first` and up in this thread.
  static INLINE void sort_chunk(Item (&items)[P::kEach], u32 first) {
#pragma unroll 1
    for (u32 size = 2; size <= P::kWidth; size *= 2) {
#pragma unroll 1
      for (u32 stride = size / 2; stride >= P::kEach; stride /= 2)
        exchange(items, stride / P::kEach, !(first & stride) == !(first & size));
#pragma unroll
      for (u32 stride = P::kEach / 2; stride > 0; stride /= 2) {
        if (stride >= size) continue;
#pragma unroll
        for (u32 i = 0; i < P::kEach; ++i) {
          if (i & stride) continue;
          const Item a = items[i], b = items[i + stride];
          const bool swaps = (b < a) == !((first + i) & size);
          items[i] = swaps ? b : a;
          items[i + stride] = swaps ? a : b;
        }
      }
    }
  }

  // Sees a long chunk as kFolds lines. The k least items lie in the k columns whose own least items are the least, so
  // one short sort finds those columns, and this leaves their items for another.
  INLINE void fold_chunk(Item (&items)[P::kEach], const T* row, u32 start, u32 lane) const {
#pragma unroll 8
    for (u32 line = 1; line < P::kFolds; ++line) {
#pragma unroll
      for (u32 i = 0; i < P::kEach; ++i) {
        const Item other = get(row, start + line * P::kWidth + i * kSorters + lane);
        if (other < items[i]) items[i] = other;
      }
    }
    sort_chunk(items, lane * P::kEach);
    u32* const columns = reinterpret_cast<u32*>(shared_memory()) + (threadIdx.x - lane) * P::kEach;
#pragma unroll
    for (u32 i = 0; i < P::kEach; ++i) columns[lane * P::kEach + i] = items[i].position % P::kWidth;
    __syncthreads();
#pragma unroll
    for (u32 i = 0; i < P::kEach; ++i) {
      const u32 place = i * kSorters + lane, rank = place / P::kFolds;
      items[i] = get(row, rank < P::kWanted ? start + place % P::kFolds * P::kWidth + columns[rank] : P::kLength);
    }
    __syncthreads();
  }

  INLINE void sort_chunks(u32 block) const {
    const u64 chunk = u64(block) * (P::kThreads / kSorters) + threadIdx.x / kSorters;
    const i64 row = chunk / Runs<0>::kCount;
    const u32 run = chunk % Runs<0>::kCount, lane = threadIdx.x % kSorters;
    const T* const elements = x + P::from(min(row, P::kRows - 1));
    Item items[P::kEach];
#pragma unroll
    for (u32 i = 0; i < P::kEach; ++i) items[i] = get(elements, run * kChunk + i * kSorters + lane);
    if constexpr (P::kFolds > 1) fold_chunk(items, elements, run * kChunk, lane);
    sort_chunk(items, lane * P::kEach);
#pragma unroll
    for (u32 i = 0; i < P::kEach; ++i) put<0>(row, run, lane * P::kEach + i, items[i]);
  }

  // ---- The later stages ----

  // For few items, which would wait for each of many stages. An item's rank among kWays runs is the sum of its ranks in
  // each, and the binary searches advance together.
  template <int Stage>
  INLINE void merge_item(i64 row, u32 index) const {
    using From = Runs<Stage - 1>;
    const u32 merged = index / From::kFull / P::kWays, first = merged * P::kWays;
    const Item* const runs = run_at<Stage - 1>(row, first);
    const Item item = runs[index - first * From::kFull];
    u32 ranks[P::kWays] = {};
#pragma unroll 1
    for (u32 step = 1u << (31 - __clz(From::kFull)); step > 0; step /= 2) {
#pragma unroll
      for (u32 way = 0; way < P::kWays; ++way) {
        const u32 probe = min(ranks[way] + step, From::length(first + way));
        if (runs[probe > 0 ? way * From::kFull + probe - 1 : 0] < item) ranks[way] = probe;
      }
    }
    u32 rank = 0;
#pragma unroll
    for (u32 way = 0; way < P::kWays; ++way) rank += ranks[way];
    put<Stage>(row, merged, rank, item);
  }

  // How many of the `count` least items of two runs are in the first. A warp tries 32 answers at a time.
  static INLINE u32 split_of(const Item* a, u32 a_length, const Item* b, u32 b_length, u32 count) {
    u32 low = count - min(count, b_length), high = min(count, a_length);
    while (low < high) {
      const u32 step = (high - low + 31) / 32, tried = low + threadIdx.x % 32 * step;
      const u32 taken = __popc(__ballot_sync(~0u, tried < high && a[tried] < b[count - 1 - tried]));
      high = min(high, low + taken * step);
      if (taken > 0) low += (taken - 1) * step + 1;
    }
    return low;
  }

  // Makes one tile of the run that two runs merge into. Its items are searched in shared memory.
  template <int Stage>
  INLINE void merge_tile(u32 block) const {
    using From = Runs<Stage - 1>;
    using To = Runs<Stage>;
    constexpr u32 kTile = P::kThreads * P::kEach, kTiles = (To::kFull + kTile - 1) / kTile;
    constexpr u32 kRowTiles = (To::kCount - 1) * kTiles + (To::kLast + kTile - 1) / kTile;
    const u32 row = block / kRowTiles, run = block % kRowTiles / kTiles, first = block % kRowTiles % kTiles * kTile;
    const u32 count = min(To::length(run) - first, kTile);
    const Item* const a = run_at<Stage - 1>(row, 2 * run);
    const Item* const b = a + From::kFull;

    u32* const splits = reinterpret_cast<u32*>(shared_memory());
    if (const u32 warp = threadIdx.x / 32; warp < 2) {
      const u32 split = split_of(a, From::length(2 * run), b, From::length(2 * run + 1), first + warp * count);
      if (threadIdx.x % 32 == 0) splits[warp] = split;
    }
    __syncthreads();
    const u32 a_first = splits[0], of_a = splits[1] - a_first;
    __syncthreads();

    Item* const tile = reinterpret_cast<Item*>(shared_memory());
    Item items[P::kEach];
#pragma unroll
    for (u32 i = 0; i < P::kEach; ++i) {
      const u32 place = min(i * P::kThreads + threadIdx.x, count - 1);
      items[i] = *(place < of_a ? a + a_first + place : b + (first - a_first) + (place - of_a));
      tile[i * P::kThreads + threadIdx.x] = items[i];
    }
    __syncthreads();

    // Each item counts those of the other run that are less, as a place in the tile.
    u32 found[P::kEach];
#pragma unroll
    for (u32 i = 0; i < P::kEach; ++i) found[i] = i * P::kThreads + threadIdx.x < of_a ? of_a : 0;
#pragma unroll 1
    for (u32 step = kTile / 2; step > 0; step /= 2) {
#pragma unroll
      for (u32 i = 0; i < P::kEach; ++i) {
        const u32 probe = found[i] + step;
        if (probe <= (i * P::kThreads + threadIdx.x < of_a ? count : of_a) && tile[probe - 1] < items[i]) found[i] = probe;
      }
    }
#pragma unroll
    for (u32 i = 0; i < P::kEach; ++i) {
      const u32 place = i * P::kThreads + threadIdx.x;
      if (place < count) put<Stage>(row, run, first + place + found[i] - of_a, items[i]);
    }
  }

  template <int Stage>
  INLINE void merge_runs(u32 block) const {
    if constexpr (P::kMergesTiles) {
      merge_tile<Stage>(block);
    } else {
      constexpr u32 kItems = Runs<Stage - 1>::kItems;
      const u64 index = u64(block) * P::kThreads + threadIdx.x;
      if (index < P::kRows * kItems) merge_item<Stage>(index / kItems, index % kItems);
    }
  }

  // Does the work of block number `ticket`, once all blocks of the stages before its own have ended.
  template <int Stage>
  INLINE void run_stage(u32 ticket, const u32* ended) const {
    constexpr u32 kFirst = P::first_block(Stage), kEnd = P::first_block(Stage + 1);
    if constexpr (Stage < P::kMerges) {
      if (ticket >= kEnd) return run_stage<Stage + 1>(ticket, ended);
    }
    if constexpr (Stage == 0) {
      sort_chunks(ticket);
    } else {
      if (threadIdx.x == 0) {
        while (*static_cast<const volatile u32*>(ended) < kFirst) __nanosleep(100);
        __threadfence();
      }
      __syncthreads();
      merge_runs<Stage>(ticket - kFirst);
    }
  }

  // Blocks take their numbers as they start, so one only ever waits for blocks that are running. The two counters, of
  // blocks started and ended, wrap around to 0 for the next launch.
  INLINE void run(u32* counters) const {
    if constexpr (P::kMerges == 0) {
      sort_chunks(blockIdx.x);
    } else {
      u32* const shared = reinterpret_cast<u32*>(shared_memory());
      if (threadIdx.x == 0) *shared = atomicInc(counters, gridDim.x - 1);
      __syncthreads();
      const u32 ticket = *shared;
      __syncthreads();
      run_stage<0>(ticket, counters + 1);
      __syncthreads();
      if (threadIdx.x > 0) return;
      __threadfence();
      atomicInc(counters + 1, gridDim.x - 1);
    }
  }
};
