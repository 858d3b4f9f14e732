#include "engine/reference/box.h"

#include <algorithm>

namespace fusescope::reference {

Box whole_box(const Shape& shape) { return {Shape(shape.size()), shape}; }

Box hull(const Box& a, const Box& b) {
  Box both = a;
  for (std::size_t axis = 0; axis < a.size.size(); ++axis) {
    both.start[axis] = std::min(a.start[axis], b.start[axis]);
    both.size[axis] = std::max(a.start[axis] + a.size[axis], b.start[axis] + b.size[axis]) - both.start[axis];
  }
  return both;
}

bool contains(const Box& outer, const Box& inner) { return hull(outer, inner) == outer; }

std::pair<Box, Box> halves_of(const Box& box, int axis) {
  Box first = box;
  Box second = box;
  second.size[axis] /= 2;
  first.size[axis] -= second.size[axis];
  second.start[axis] += first.size[axis];
  return {first, second};
}

std::vector<Box> pieces_of(const Box& box, double most) {
  if (static_cast<double>(element_count(box.size)) <= std::max(most, 1.0)) return {box};
  const auto outer = std::ranges::find_if(box.size, [](std::int64_t size) { return size > 1; });
  const auto [first, second] = halves_of(box, static_cast<int>(outer - box.size.begin()));
  std::vector<Box> pieces = pieces_of(first, most);
  for (Box& piece : pieces_of(second, most)) pieces.push_back(std::move(piece));
  return pieces;
}

Value part_of(Value x, const Box& held, const Box& wanted) {
  for (int axis = 0; axis < std::ssize(wanted.size); ++axis)
    x = sliced(std::move(x), axis, wanted.start[axis] - held.start[axis], wanted.size[axis]);
  return x;
}

}  // namespace fusescope::reference
