// A matmul of 16-bit floats for sm_90a. Each block stays on its multiprocessor and takes tiles of 128 rows in turn.
// One thread copies operands into a ring of P::kStages stages, and two warpgroups each multiply 64 of the rows.
// The two blocks of a cluster share the copies of b when their tiles have the same columns.

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
namespace hopper {

constexpr int kMultipliers = 256;  // threads
constexpr int kSlabBytes = 16 * kLineBytes;

template <typename P, int Columns, int Stages, int Cluster>
struct Tiling : P {
  static constexpr int kTileM = 2 * kBox, kTileN = Columns, kTileK = kBox, kStages = Stages, kCluster = Cluster;
};

// The stages in shared memory, and a thread's place among them.
template <typename P>
struct Ring {
  static constexpr int kBoxesOfA = P::kTileM / kBox, kBoxesOfB = P::kTileN / kBox;
  static constexpr int kStageBytes = (kBoxesOfA + kBoxesOfB) * kBoxBytes;
  // After the stages come a slab for each warp that multiplies, and then the barriers.
  static constexpr int kSlabs = P::kStages * kStageBytes, kBarriers = kSlabs + kMultipliers / 32 * kSlabBytes;

  u32 base;
  u32 stage = 0;
  u32 parity = 0;

  INLINE u32 a(int box) const { return base + stage * kStageBytes + box * kBoxBytes; }
  INLINE u32 b(int box) const { return a(kBoxesOfA + box); }
  INLINE u32 filled(u32 which) const { return base + kBarriers + 16 * which; }
  INLINE u32 emptied(u32 which) const { return filled(which) + 8; }
  INLINE char* pointer(u32 address) const { return shared_memory() + (address - address_of(shared_memory())); }

  INLINE u32 previous() const { return (stage == 0 ? P::kStages : stage) - 1; }
  INLINE void advance() {
    if (++stage < P::kStages) return;
    stage = 0;
    parity ^= 1;
  }
  // Each warp that multiplies says so to every block that copies into this one.
  INLINE void release(u32 which) const {
    const u32 lane = threadIdx.x % 32;
    if (lane < P::kCluster) P::kCluster == 1 ? arrive(emptied(which)) : arrive_at(emptied(which), lane);
  }
};

// Whether rows from `first` on, within the tile, are all unwanted. Then they are neither copied nor multiplied.
template <typename P>
INLINE bool skips(const Tile& tile, int first) {
  return P::kCut != Cut::Inner && tile.rows.origin + first >= tile.rows.end;
}

// ---- Copying ----

template <typename P, typename S, int Outer>
INLINE void make_operand_map(void* map, char* draft, const void* first) {
  constexpr u64 kLine = 2 * (S::kAlongK ? S::kOuter : S::kInner);
  make_map<S::kAlongK ? P::kK : Outer, S::kAlongK ? Outer : P::kK, S::kGroup ? P::kGroups : 1, kLine,
           S::kGroup ? 2 * S::kGroup : kLine>(map, draft, first);
}

template <typename S>
INLINE void copy_operand(u32 to, const void* map, int group, int outer, int k, u32 barrier, bool to_pair) {
  copy_box(to, map, S::kAlongK ? k : outer, S::kAlongK ? outer : k, S::kGroup ? group : 0, barrier, to_pair);
}

template <typename P>
INLINE void copy_tiles(Ring<P> ring, const void* a_map, const void* b_map, const i32* ends) {
  TileWalk<P> walk(ends);
  for (int number = blockIdx.x; walk.seek(number); number += gridDim.x) {
    const Tile tile = walk.tile(number);
    const bool shares = P::kCluster == 2 && walk.tile(number ^ 1).columns.origin == tile.columns.origin;
    const int boxes_of_a = !skips<P>(tile, 0) + !skips<P>(tile, kBox);
    for (int step = 0, steps = tile.inner.tiles(kBox); step < steps; ++step, ring.advance()) {
      const int k = tile.inner.origin + step * kBox;
      const u32 filled = ring.filled(ring.stage);
      wait(ring.emptied(ring.stage), ring.parity ^ 1);
      arrive_expecting(filled, (boxes_of_a + ring.kBoxesOfB) * kBoxBytes);
#pragma unroll
      for (int box = 0; box < ring.kBoxesOfA; ++box) {
        if (box >= boxes_of_a) continue;
        copy_operand<typename P::A>(ring.a(box), a_map, tile.group, tile.rows.origin + box * kBox, k, filled, false);
      }
#pragma unroll
      for (int box = 0; box < ring.kBoxesOfB; ++box) {
        if (shares && box % 2 != blockIdx.x % 2) continue;
        copy_operand<typename P::B>(ring.b(box), b_map, tile.group, tile.columns.origin + box * kBox, k, filled, shares);
      }
    }
  }
}

// ---- Multiplying ----

// Zeroes the elements of some boxes whose k is outside [begin, end), because they belong to other groups.
template <bool AlongK, int Boxes>
INLINE void clear_outside(char* boxes, int begin, int end) {
#pragma unroll 1
  for (int chunk = threadIdx.x; chunk < Boxes * kBoxBytes / 16; chunk += kMultipliers) {
    const int line = chunk / 8 % kBox;
    const int first = AlongK ? (chunk ^ line) % 8 * 8 : line, last = AlongK ? first + 7 : line;
    if (last < begin || first >= end) {
      reinterpret_cast<uint4*>(boxes)[chunk] = uint4{};
    } else if (first < begin || last >= end) {
#pragma unroll 1
      for (int i = 0; i < 8; ++i) {
        if (first + i < begin || first + i >= end) reinterpret_cast<u16*>(boxes)[8 * chunk + i] = 0;
      }
    }
  }
}

template <typename P>
INLINE void clear_other_groups(const Ring<P>& ring, int begin, int end) {
  if (begin <= 0 && end >= kBox) return;
  clear_outside<P::A::kAlongK, Ring<P>::kBoxesOfA>(ring.pointer(ring.a(0)), begin, end);
  clear_outside<P::B::kAlongK, Ring<P>::kBoxesOfB>(ring.pointer(ring.b(0)), begin, end);
  fence_shared();
  sync_threads<kMultipliers>();
}

// A warp's 16 finished rows, rounded. They wait in registers, and are stored in slabs of 64 columns while the tensor
// cores work on the next tile. Each slab passes through shared memory, so that eight lanes store 128 bytes of a row.
template <typename P>
class Results {
  using T = typename P::T;

 public:
  static constexpr int kSlabs = P::kTileN / kBox;

  INLINE Results(char* slab, T* out) : slab_(slab), out_(out) {}

  INLINE void take(const Tile& tile, const float (&sums)[32 * kSlabs]) {
    tile_ = tile;
#pragma unroll
    for (int i = 0; i < 16 * kSlabs; ++i)
      words_[i] = is_same<T, bf16> ? pack_bf16(sums[2 * i], sums[2 * i + 1]) : pack_f16(sums[2 * i], sums[2 * i + 1]);
    stage(0);
  }

  // For each slab in turn.
  INLINE void store(int slab) {
    const u32 lane = threadIdx.x % 32;
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const u32 line = 4 * i + lane / 8;
      store_chunk(slab_ + line * kLineBytes + (lane ^ line) % 8 * 16, tile_.rows.origin + threadIdx.x / 32 * 16 + line,
                  tile_.columns.origin + slab * kBox + lane % 8 * 8);
    }
    __syncwarp();
    if (slab + 1 < kSlabs) stage(slab + 1);
  }
  INLINE void store_all() {
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab) store(slab);
  }

 private:
  INLINE void stage(int slab) const {
    const u32 lane = threadIdx.x % 32, line = address_of(slab_) + lane % 16 * kLineBytes;
#pragma unroll
    for (int i = 0; i < 4; ++i) store_matrices(line + (2 * i + lane / 16 ^ lane % 8) * 16, words_ + 16 * slab + 4 * i);
  }

  INLINE void store_chunk(const char* from, int row, int column) const {
    if (!tile_.rows.has(row)) return;
    T* const to = result_of<P>(out_, tile_) + i64(row) * P::kN + column;
    if (P::kN % 8 == 0 && column >= tile_.columns.begin && column + 8 <= tile_.columns.end) {
      *reinterpret_cast<uint4*>(to) = *reinterpret_cast<const uint4*>(from);
    } else if constexpr (P::kN % 8 != 0 || P::kCut == Cut::Columns) {
#pragma unroll 1
      for (int i = 0; i < 8; ++i) {
        if (tile_.columns.has(column + i)) to[i] = reinterpret_cast<const T*>(from)[i];
      }
    }
  }

  char* slab_;
  T* out_;
  Tile tile_{0, {0, 0, 0}, {0, 0, P::kN}};  // no rows yet
  u32 words_[16 * kSlabs] = {};
};

// Starts the products of the ring's stage, and releases the stage before it once that has been read.
template <typename P>
INLINE void multiply_stage(Ring<P>& ring, const Span& inner, int step, int half, float (&sums)[P::kTileN / 2]) {
  constexpr bool kAAlongK = P::A::kAlongK, kBAlongK = P::B::kAlongK;
  wait(ring.filled(ring.stage), ring.parity);
  const int k = inner.origin + step * kBox;
  if constexpr (P::kCut == Cut::Inner) clear_other_groups(ring, inner.begin - k, inner.end - k);
  begin_products();
#pragma unroll
  for (int part = 0; part < kBox / 16; ++part) {
    multiply<typename P::T, kAAlongK, kBAlongK>(sums, describe<kAAlongK>(ring.a(half), part),
                                                describe<kBAlongK>(ring.b(0), part), step + part > 0);
  }
  commit_products();
  wait_for_products<1>();
  if (step > 0) ring.release(ring.previous());
  ring.advance();
}

template <typename P>
INLINE void multiply_tiles(Ring<P> ring, const i32* ends, typename P::T* out) {
  const int half = __shfl_sync(~0u, threadIdx.x / 128, 0);  // the shuffle shows that it is the same across a warp
  Results<P> results(ring.pointer(ring.base + ring.kSlabs + threadIdx.x / 32 * kSlabBytes), out);
  float sums[P::kTileN / 2];
  TileWalk<P> walk(ends);
  for (int number = blockIdx.x; walk.seek(number); number += gridDim.x) {
    const Tile tile = walk.tile(number);
    const int steps = tile.inner.tiles(kBox);
    if (steps == 0 || skips<P>(tile, half * kBox)) {
      for (int step = 0; step < steps; ++step, ring.advance()) {
        wait(ring.filled(ring.stage), ring.parity);
        ring.release(ring.stage);
      }
      results.store_all();
      results.take(tile, {});
      continue;
    }
    // The last tile's results leave between these steps. Unrolled, each slab's registers have fixed names.
    int step = 0;
#pragma unroll
    for (int slab = 0; slab < results.kSlabs; ++slab) {
#pragma unroll 1
      for (; step < min(steps, 1 + 2 * slab); ++step) multiply_stage(ring, tile.inner, step, half, sums);
      results.store(slab);
    }
#pragma unroll 1
    for (; step < steps; ++step) multiply_stage(ring, tile.inner, step, half, sums);
    wait_for_products<0>();
    pin(sums);
    ring.release(ring.previous());
    results.take(tile, sums);
  }
  results.store_all();
}

// For 384 threads. `maps` has room for two tensor maps for each block.
template <typename P>
INLINE void grouped_matmul(const typename P::T* a, const typename P::T* b, const i32* ends, typename P::T* out, u8* maps) {
  const Ring<P> ring{(address_of(shared_memory()) + 1023) & ~1023u};  // the swizzle repeats every 1,024 bytes
  u8* const a_map = maps + blockIdx.x * 2 * kMapBytes;
  u8* const b_map = a_map + kMapBytes;
  const u32 warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  char* const draft = ring.pointer(ring.base + ring.kSlabs);
  if (warp == 0) make_operand_map<P, typename P::A, P::kM>(a_map, draft, a);
  if (warp == 1) make_operand_map<P, typename P::B, P::kN>(b_map, draft + kSlabBytes, b);
  if (threadIdx.x == kMultipliers) {
    for (int stage = 0; stage < P::kStages; ++stage) {
      init_barrier(ring.filled(stage), 1);
      init_barrier(ring.emptied(stage), kMultipliers / 32 * P::kCluster);
    }
    publish_barriers();
  }
  P::kCluster == 1 ? __syncthreads() : cluster_sync();

  if (warp >= kMultipliers / 32) {
    shrink_registers<40>();
    if (threadIdx.x == kMultipliers) {
      acquire_map(a_map);
      acquire_map(b_map);
      copy_tiles(ring, a_map, b_map, ends);
    }
    __syncwarp();
  } else {
    grow_registers<232>();
    multiply_tiles(ring, ends, out);
  }
  if (P::kCluster > 1) cluster_sync();  // the other block may still arrive at this one's barriers
}

}  // namespace hopper
#endif
