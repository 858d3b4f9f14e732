#pragma once

#include "engine/lower/body.h"

namespace fusescope {

/// How an address changes from lane to lane of a pack.
enum class Stride : std::uint8_t {
  Uniform,     ///< It does not.
  Contiguous,  ///< It rises by one from an aligned start, so one vector access serves the pack.
  Scattered,
};

/// What follows from giving each thread packs of `width` neighbouring columns.
class Lanes {
 public:
  /// With `may_peel`, rows that start misaligned get packs that start before the row, at an aligned address.
  Lanes(const Body& body, int width, bool may_peel);

  /// When rows are peeled: the address of a row's start, whose remainder by the width is how far back they
  /// start.
  const std::optional<Index>& row_start() const { return row_start_; }
  /// Whether some packs hang over an end of their row.
  bool ragged() const { return row_start_ || body_.columns % width_ != 0; }
  /// The packs that cover any one row.
  std::int64_t packs_per_row() const;

  Stride stride_of(const Index& address, const Mask& mask = {}) const;
  /// Whether a load is Scattered only because its packs start misaligned, so two aligned packs cover each.
  bool is_shifted(const Value& load) const;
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

/// An access that touches a new element at about every point of the loops. These set a kernel's speed.
struct Stream {
  Index address;
  Mask mask;
  DType dtype = DType::F32;
  bool is_load = false;
};

bool is_stream(const Graph& graph, const Body& body, const Value& load);
std::vector<Stream> streams_of(const Graph& graph, const Body& body);

}  // namespace fusescope
