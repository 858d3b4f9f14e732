#pragma once

#include "engine/lower/body.h"

namespace fusescope {

/// How an address changes from lane to lane of a vector.
enum class Stride : std::uint8_t {
  Uniform,     ///< It does not.
  Contiguous,  ///< It rises by one from an aligned start, so one wide access serves all lanes.
  Scattered,
};

/// How a body's accesses vectorise, when each thread handles vectors of `width` neighbouring columns.
class Lanes {
 public:
  /// With `may_peel`, rows that start misaligned get vectors that start before the row, at an aligned
  /// address.
  Lanes(const Body& body, int width, bool may_peel);

  /// When rows are peeled: the address of a row's start, whose remainder by the width is how far back they
  /// start.
  const std::optional<Index>& row_start() const { return row_start_; }
  /// Whether some vectors hang over an end of their row.
  bool ragged() const { return row_start_ || body_.columns % width_ != 0; }
  /// The vectors that cover any one row.
  std::int64_t vectors_per_row() const;

  Stride stride_of(const Index& address, const Mask& mask = {}) const;
  /// Whether a load is Scattered only because its vectors start misaligned, so two aligned vectors cover
  /// each.
  bool is_shifted(const Value& load) const;
  /// The index in terms of Vector and Lane, if that takes the lane out of some of its divisions. All lanes
  /// then share those, and the compiler folds the rest. Otherwise the index itself.
  Index with_lane_apart(const Index& index) const;
  bool is_per_lane(ValueId value) const { return per_lane_[value]; }

 private:
  bool has_per_lane_subscript(const Index& index) const;
  bool is_uniform(const Condition& condition) const;
  Index by_lane(const Index& index) const;

  const Body& body_;
  int width_;
  std::optional<Index> row_start_;
  IdVector<ValueId, bool> per_lane_;
};

/// A streaming access: one that touches a new element at about every point of the loops. These set a kernel's
/// speed.
struct Stream {
  Index address;
  Mask mask;
  DType dtype = DType::F32;
  bool is_load = false;
};

bool is_stream(const Graph& graph, const Body& body, const Value& load);
std::vector<Stream> streams_of(const Graph& graph, const Body& body);

}  // namespace fusescope
