// GraphBuilder: views, and the ops that only move elements.

#include <algorithm>
#include <numeric>
#include <ranges>

#include "engine/graph/builder.h"
#include "engine/graph/layout.h"
#include "engine/support/error.h"

namespace fusescope {
namespace {

void check_range(const Shape& shape, int axis, std::int64_t start, std::int64_t count, std::int64_t step) {
  check_axis(shape, axis);
  if (step <= 0) throw UserError("a slice's step must be positive");
  const std::int64_t size = shape[axis];
  const bool inside = start >= 0 && count >= 0 &&
                      (count == 0 ? start <= size : start < size && count - 1 <= (size - 1 - start) / step);
  if (!inside) {
    throw UserError(fmt::format("{} elements from position {} do not fit axis {} of {}", count, start, axis,
                                to_string(shape)));
  }
}

void check_same_off_axis(const Shape& a, const Shape& b, int axis) {
  Shape expected = a;
  if (b.size() == a.size()) expected[axis] = b[axis];
  if (b != expected) {
    throw UserError(fmt::format("shapes {} and {} do not match; only axis {} may differ", to_string(a),
                                to_string(b), axis));
  }
}

/// A tensor whose elements, in row-major order, are consecutive elements of a vector after some casts.
struct VectorPiece {
  NodeId vector{};
  std::int64_t start = 0;
  std::int64_t count = 0;
  std::vector<DType> casts;  ///< The last one first.

  bool continues(const VectorPiece& earlier) const {
    return vector == earlier.vector && casts == earlier.casts && start == earlier.start + earlier.count;
  }
};

std::optional<VectorPiece> as_vector_piece(const Graph& graph, NodeId id) {
  std::vector<DType> casts;
  for (;; id = graph[id].inputs[0]) {
    const Node& node = graph[id];
    const bool elementwise = node.op == Op::Pointwise;
    if (elementwise && node.pointwise == Pointwise::Cast) {
      casts.push_back(node.type.dtype);
    } else if (node.op == Op::Slice && node.type.shape.size() == 1 && node.step == 1) {
      return VectorPiece{node.inputs[0], node.start, node.type.shape[0], casts};
    } else if (node.op != Op::Reshape && !(elementwise && node.pointwise == Pointwise::Copy)) {
      return std::nullopt;
    }
  }
}

}  // namespace

NodeId GraphBuilder::add_view(Node view) {
  check_shape(view.type.shape);
  view.type = view_type(view, type(view.inputs[0]));
  return add(std::move(view));
}

NodeId GraphBuilder::repeat_view(NodeId view, NodeId x) {
  Node again = graph_[view];
  again.inputs = {x};
  return add_view(std::move(again));
}

NodeId GraphBuilder::reshape(NodeId x, const Shape& to) {
  const Shape from = shape(x);
  if (to == from) return x;
  check_shape(to);
  if (element_count(to) != element_count(from)) {
    throw UserError(fmt::format("shape {} cannot become {}: it has {} elements, not {}", to_string(from),
                                to_string(to), element_count(from), element_count(to)));
  }
  return add_view({.op = Op::Reshape, .inputs = {x}, .type = {.shape = to}});
}

NodeId GraphBuilder::unsqueeze(NodeId x, int axis) {
  Shape to = shape(x);
  if (axis != std::ssize(to)) check_axis(to, axis);
  to.insert(to.begin() + axis, 1);
  return reshape(x, to);
}

NodeId GraphBuilder::permute(NodeId x, const std::vector<int>& axes) {
  const Shape from = shape(x);
  if (axes.size() != from.size()) {
    throw UserError(
        fmt::format("a permutation of {} needs {} axes, not {}", to_string(from), from.size(), axes.size()));
  }
  Shape to;
  for (const int axis : axes) {
    check_axis(from, axis);
    to.push_back(from[axis]);
  }
  return add_view({.op = Op::Permute, .inputs = {x}, .type = {.shape = to}, .axes = axes});
}

NodeId GraphBuilder::transpose(NodeId x, int first, int second) {
  std::vector<int> axes(rank(x));
  std::iota(axes.begin(), axes.end(), 0);
  if (first != second) {
    for (const int axis : {first, second}) check_axis(shape(x), axis);
    std::swap(axes[first], axes[second]);
  }
  return permute(x, axes);
}

NodeId GraphBuilder::expand(NodeId x, const Shape& to) {
  const Shape from = shape(x);
  if (to == from) return x;
  const auto fits = [](std::int64_t size, std::int64_t wanted) { return size == 1 || size == wanted; };
  if (to.size() < from.size() || !std::equal(from.rbegin(), from.rend(), to.rbegin(), fits)) {
    throw UserError(fmt::format("shape {} cannot be broadcast to {}", to_string(from), to_string(to)));
  }
  return add_view({.op = Op::Expand, .inputs = {x}, .type = {.shape = to}});
}

NodeId GraphBuilder::slice(NodeId x, int axis, std::int64_t start, std::int64_t count, std::int64_t step) {
  Shape to = shape(x);
  check_range(to, axis, start, count, step);
  to[axis] = count;
  return add_view({.op = Op::Slice,
                   .inputs = {x},
                   .type = {.shape = to},
                   .axes = {axis},
                   .start = count > 0 ? start : 0,
                   .step = count > 1 ? step : 1});
}

NodeId GraphBuilder::select(NodeId x, int axis, std::int64_t index) {
  const NodeId one = slice(x, axis, index, 1);
  Shape to = shape(x);
  to.erase(to.begin() + axis);
  return reshape(one, to);
}

NodeId GraphBuilder::flip(NodeId x, std::vector<int> axes) {
  if (axes.empty() || rank(x) == 0) return copy(x);
  for (const int axis : axes) check_axis(shape(x), axis);
  std::ranges::sort(axes);
  return add_view({.op = Op::Flip, .inputs = {x}, .type = type(x), .axes = std::move(axes)});
}

NodeId GraphBuilder::wait(NodeId x) { return add_view({.op = Op::Wait, .inputs = {x}, .type = type(x)}); }

std::vector<NodeId> GraphBuilder::join_slices(const std::vector<NodeId>& parts, int axis) {
  Shape joined_shape = shape(parts[0]);
  const bool end_to_end = element_count(Shape(joined_shape.begin(), joined_shape.begin() + axis)) == 1;
  if (!end_to_end) return parts;
  std::vector<NodeId> joined;
  for (std::size_t first = 0, end = 1; first < parts.size(); first = end++) {
    std::optional<VectorPiece> run = as_vector_piece(graph_, parts[first]);
    joined_shape = shape(parts[first]);
    for (; run && end < parts.size(); ++end) {
      const std::optional<VectorPiece> next = as_vector_piece(graph_, parts[end]);
      if (!next || !next->continues(*run)) break;
      run->count += next->count;
      joined_shape[axis] += graph_[parts[end]].type.shape[axis];
    }
    if (!run || end == first + 1) {
      joined.push_back(parts[first]);
      continue;
    }
    NodeId piece = run->vector;
    if (run->count != shape(piece)[0]) piece = slice(piece, 0, run->start, run->count);
    for (const DType to : std::views::reverse(run->casts)) piece = cast(piece, to);
    joined.push_back(reshape(piece, joined_shape));
  }
  return joined;
}

NodeId GraphBuilder::cat(const std::vector<NodeId>& parts, int axis) {
  if (parts.empty()) throw UserError("there are no tensors to join");
  const Shape first = shape(parts[0]);
  check_axis(first, axis);
  Shape total = first;
  total[axis] = 0;
  DType common = dtype(parts[0]);
  std::vector<NodeId> filled;
  for (const NodeId part : parts) {
    const TensorType& part_type = graph_[part].type;
    check_same_off_axis(first, part_type.shape, axis);
    total[axis] += part_type.shape[axis];
    check_shape(total);
    common = promote_types(common, part_type.dtype);
    if (element_count(part_type) > 0) filled.push_back(part);
  }
  if (filled.empty()) return full(common, total, false);
  if (filled.size() == 1 && dtype(filled[0]) == common) return copy(filled[0]);

  std::vector<NodeId> joined = join_slices(filled, axis);
  for (NodeId& part : joined) part = cast(part, common);
  if (joined.size() == 1) return joined[0];
  return add({.op = Op::Cat, .inputs = std::move(joined), .type = contiguous(common, total), .axes = {axis}});
}

NodeId GraphBuilder::slice_scatter(NodeId base, NodeId part, int axis, std::int64_t start,
                                   std::int64_t step) {
  const TensorType whole = type(base);
  check_axis(whole.shape, axis);
  check_same_off_axis(whole.shape, shape(part), axis);
  const std::int64_t count = shape(part)[axis];
  check_range(whole.shape, axis, start, count, step);
  if (element_count(shape(part)) == 0) return copy(base);
  return add({.op = Op::SliceScatter,
              .inputs = {base, cast(part, whole.dtype)},
              .type = dense(whole.dtype, whole.shape, axis_order(whole)),
              .axes = {axis},
              .start = start,
              .step = count > 1 ? step : 1});
}

void GraphBuilder::check_index(NodeId x, int axis, NodeId index) const {
  if (dtype(index) != DType::I64 && dtype(index) != DType::I32) {
    throw UserError(fmt::format("an index must be i64 or i32, not {}", name_of(dtype(index))));
  }
  const Shape from = shape(x);
  const Shape to = shape(index);
  check_axis(from, axis);
  bool fits = from.size() == to.size();
  for (int i = 0; fits && i < std::ssize(from); ++i) fits = i == axis || to[i] <= from[i];
  if (!fits || (from[axis] == 0 && element_count(to) > 0)) {
    throw UserError(fmt::format("an index of shape {} cannot pick along axis {} of {}", to_string(to), axis,
                                to_string(from)));
  }
}

NodeId GraphBuilder::gather(NodeId x, int axis, NodeId index) {
  check_index(x, axis, index);
  return add(
      {.op = Op::Gather, .inputs = {x, index}, .type = contiguous(dtype(x), shape(index)), .axes = {axis}});
}

}  // namespace fusescope
