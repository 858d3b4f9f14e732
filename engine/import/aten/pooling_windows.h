#pragma once

#include "engine/import/aten/formula.h"

// The windows of a pool, as views of the image. Nothing here gathers or scatters, so a pool fuses as a
// pointwise op or a reduction does, and its loads stay whole vectors along the channels.

namespace fusescope::aten {

/// The windows along one axis. In units of 1 / `parts` of an element, window i starts at `i * step + offset`,
/// and it has the elements that the next `width` units touch.
struct Sweep {
  int axis = -1;           ///< From the end, so it is negative.
  std::int64_t size = 0;   ///< The image's elements.
  std::int64_t count = 0;  ///< The windows.
  std::int64_t step = 1;
  std::int64_t offset = 0;
  std::int64_t width = 1;
  std::int64_t parts = 1;
  std::int64_t dilation = 1;  ///< Above 1 only with whole elements.

  /// The elements of the longest window. Any other has at most one fewer.
  std::int64_t taps() const;
  /// Whether some windows end before this tap.
  bool may_lack(std::int64_t tap) const { return tap * dilation * parts >= width; }
  /// For each element, the windows that hold it. With a dilation, they may include some that step over it.
  Sweep transposed() const;
};

/// Each window's first element, which may lie in the padding. It broadcasts against the pool's result.
Term window_starts(GraphBuilder& builder, const Sweep& sweep, DType dtype);
/// The units by which each window starts inside that element.
Term window_phases(GraphBuilder& builder, const Sweep& sweep, DType dtype);

/// Windows over several axes, taken in pieces. A small window has a piece for each tap, in row-major order,
/// with the result's shape. A large one is a single piece, which has one more leading axis for each sweep.
class Windows {
 public:
  Windows(GraphBuilder& builder, std::vector<Sweep> sweeps, std::size_t rank);

  const std::vector<Sweep>& sweeps() const { return sweeps_; }
  std::int64_t taps() const { return element_count(taps_); }
  bool is_unrolled() const { return is_unrolled_; }
  /// Whether `reduced` takes one axis at a time, as it does with large windows that overlap.
  bool goes_by_axis() const;
  /// Wide enough for any position in an image or a window.
  DType counter() const { return counter_; }

  /// The pieces of x, with `padding` outside it. With none, x wraps around, which needs no masks.
  std::vector<Term> pieces(NodeId x, const std::optional<Operand>& padding) const;
  /// `first + step * tap`, for a piece's taps along one sweep.
  Operand tap_series(std::size_t piece, std::size_t sweep, std::int64_t first, std::int64_t step) const;
  /// `values` where the windows have the piece's taps, and `otherwise` elsewhere. With `in_image`, those in
  /// the padding do not count.
  Term masked(std::size_t piece, const Term& values, const Operand& otherwise, bool in_image = false) const;
  /// The sum or the maximum of each window's taps, computed in `dtype`.
  Term combined(Reduction reduction, const std::vector<Term>& pieces, DType dtype) const;
  /// The same for x itself.
  Term reduced(Reduction reduction, NodeId x, const Operand& identity, DType dtype) const;

 private:
  std::int64_t tap_of(std::size_t piece, std::size_t sweep) const;

  GraphBuilder& builder_;
  std::vector<Sweep> sweeps_;
  std::size_t rank_;
  Shape taps_;
  bool is_unrolled_ = false;
  DType counter_ = DType::I32;
};

}  // namespace fusescope::aten
