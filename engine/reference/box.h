#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "engine/reference/value.h"

namespace fusescope::reference {

/// A part of a tensor: a run of coordinates on each axis.
struct Box {
  Shape start;
  Shape size;

  bool is_empty() const { return element_count(size) == 0; }
  bool operator==(const Box&) const = default;
};

Box whole_box(const Shape& shape);
/// The least box around both. Neither is empty.
Box hull(const Box& a, const Box& b);
bool contains(const Box& outer, const Box& inner);
std::pair<Box, Box> halves_of(const Box& box, int axis);
/// Boxes of at most `most` elements that make up `box`, in row-major order.
std::vector<Box> pieces_of(const Box& box, double most);

/// The view of `wanted`, where x holds the elements of `held`.
Value part_of(Value x, const Box& held, const Box& wanted);
inline Value part_of(const Value& x, const Box& wanted) {
  return part_of(x, whole_box(x.type.shape), wanted);
}

}  // namespace fusescope::reference
