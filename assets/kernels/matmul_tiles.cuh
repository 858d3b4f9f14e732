// How the tiles of a grouped matmul are numbered. The groups' sizes are in device memory, so each block works that out.
//
// A problem P gives the types and sizes: T, kM, kN, kK, kGroups, kCut, and each operand's strides as A and B.
// It also has the kernel's choices: kTileM, kTileN, kTileK and kCluster.

// The axis that the groups divide.
enum class Cut { Rows, Columns, Inner };

// In elements. The outer axis is a's rows or b's columns.
template <i64 Group, i64 Outer, i64 Inner>
struct Strides {
  static constexpr i64 kGroup = Group, kOuter = Outer, kInner = Inner;
  static constexpr bool kAlongK = Inner == 1;
};

// A tile starts at `origin` along an axis, and only what lies in [begin, end) counts.
struct Span {
  int origin, begin, end;

  INLINE int tiles(int size) const { return begin < end ? (end - origin + size - 1) / size : 0; }
  INLINE bool has(int i) const { return i >= begin && i < end; }
};

struct Tile {
  int group;
  Span rows, columns, inner;
};

// Visits tiles by rising number. An end is clamped between the one before it and the axis's length, so no values can
// lead outside the tensors. Rows or columns after the last end are one more group, with nothing to add up.
template <typename P>
class TileWalk {
 public:
  INLINE explicit TileWalk(const i32* ends) : ends_(ends) {}

  // Moves to the group that has this tile. False if there are not that many.
  INLINE bool seek(int number) {
    while (number >= next_first_) {
      if (++group_ >= P::kGroups + (P::kCut != Cut::Inner)) return false;
      begin_ = end_;
      end_ = group_ < P::kGroups ? min(max(ends_[group_], begin_), kLength) : kLength;
      first_ = next_first_;
      // The blocks of a cluster stay in one group, so that they take the same steps.
      next_first_ += (tiles_down() * tiles_across() + P::kCluster - 1) / P::kCluster * P::kCluster;
    }
    return true;
  }

  // Of the current group. A tile that only fills a cluster has no rows.
  INLINE Tile tile(int number) const {
    // Tiles go down a band of rows and then across, so that those that run together share operands in L2.
    constexpr u32 kBand = 16;
    const u32 down = tiles_down(), across = tiles_across();
    const u32 index = min(u32(number - first_), down * across - 1);
    const u32 top = index / (kBand * across) * kBand, height = min(down - top, kBand);
    const u32 in_band = index - top * across;
    Tile tile{group_, span<Cut::Rows>(P::kM), span<Cut::Columns>(P::kN), span<Cut::Inner>(P::kK)};
    tile.rows.origin += (top + in_band % height) * P::kTileM;
    tile.columns.origin += in_band / height * P::kTileN;
    if (first_ + int(index) != number) tile.rows.end = 0;
    if (group_ == P::kGroups) tile.inner.end = 0;
    return tile;
  }

 private:
  static constexpr int kLength = P::kCut == Cut::Rows ? P::kM : P::kCut == Cut::Columns ? P::kN : P::kK;
  // Along an axis that is contiguous in some tensor, tiles start at a multiple of 16 bytes.
  static constexpr bool kIsContiguous = P::kCut == Cut::Columns ||
                                        (P::kCut == Cut::Rows ? !P::A::kAlongK : P::A::kAlongK || P::B::kAlongK);
  static constexpr int kAlignment = kIsContiguous ? 16 / sizeof(typename P::T) : 1;

  template <Cut Axis>
  INLINE Span span(int length) const {
    return Axis == P::kCut ? Span{begin_ & -kAlignment, begin_, end_} : Span{0, 0, length};
  }
  INLINE int tiles_down() const { return span<Cut::Rows>(P::kM).tiles(P::kTileM); }
  INLINE int tiles_across() const { return span<Cut::Columns>(P::kN).tiles(P::kTileN); }

  const i32* ends_;
  int group_ = -1;
  int begin_ = 0, end_ = 0;
  int first_ = 0, next_first_ = 0;  // tile numbers
};

// The row-major matrix that the tile is a part of.
template <typename P>
INLINE typename P::T* result_of(typename P::T* out, const Tile& tile) {
  return P::kCut == Cut::Inner ? out + i64(tile.group) * P::kM * P::kN : out;
}
