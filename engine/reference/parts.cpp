#include "engine/reference/parts.h"

#include <algorithm>

#include "engine/support/numbers.h"

namespace fusescope::reference {
namespace {

// ---- Reshapes ----

/// A run of axes on each side of a reshape, with as many elements on one side as on the other.
struct AxisRun {
  std::size_t from = 0;
  std::size_t from_end = 0;
  std::size_t to = 0;
  std::size_t to_end = 0;
};

std::vector<AxisRun> axis_runs(const Shape& from, const Shape& to) {
  std::vector<AxisRun> runs;
  for (AxisRun run; run.from_end < from.size() || run.to_end < to.size(); runs.push_back(run)) {
    run = {run.from_end, run.from_end, run.to_end, run.to_end};
    std::int64_t before = 1;
    std::int64_t after = 1;
    do {
      if (before <= after && run.from_end < from.size()) {
        before *= from[run.from_end++];
      } else {
        after *= to[run.to_end++];
      }
    } while (before != after);
  }
  return runs;
}

std::int64_t flat_index(const Shape& place, const Shape& shape, std::size_t first, std::size_t end) {
  std::int64_t index = 0;
  for (std::size_t axis = first; axis < end; ++axis) index = index * shape[axis] + place[axis];
  return index;
}

/// In each run of axes, its elements are consecutive in row-major order.
Box before_reshape(const Shape& from, const Shape& to, const Box& box) {
  Shape last_place = box.start;
  for (std::size_t axis = 0; axis < to.size(); ++axis) last_place[axis] += box.size[axis] - 1;
  Box operand = whole_box(from);
  for (const AxisRun& run : axis_runs(from, to)) {
    const Shape sizes(from.begin() + static_cast<int>(run.from),
                      from.begin() + static_cast<int>(run.from_end));
    const Shape first = place_of(flat_index(box.start, to, run.to, run.to_end), sizes);
    const Shape last = place_of(flat_index(last_place, to, run.to, run.to_end), sizes);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      operand.start[run.from + i] = first[i];
      operand.size[run.from + i] = last[i] - first[i] + 1;
      if (first[i] != last[i]) break;
    }
  }
  return operand;
}

// ---- The other ops ----

Box with_run(Box box, std::size_t axis, std::int64_t start, std::int64_t size) {
  box.start[axis] = start;
  box.size[axis] = size;
  return box;
}

Box with_whole_axis(const Box& box, std::size_t axis, const Shape& shape) {
  return with_run(box, axis, 0, shape[axis]);
}

/// Of an operand that is broadcast to the result.
Box before_broadcast(const Shape& shape, const Box& box) {
  Box operand = whole_box(shape);
  const std::size_t added = box.size.size() - shape.size();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) operand = with_run(operand, axis, box.start[added + axis], box.size[added + axis]);
  }
  return operand;
}

/// Of a part that lies at `start + i * step` along the result's axis.
Box placed_within(const Box& box, int axis, std::int64_t start, std::int64_t step, std::int64_t count) {
  const auto before = [&](std::int64_t end) {
    return std::min(ceil_div(std::max<std::int64_t>(end - start, 0), step), count);
  };
  const std::int64_t first = before(box.start[axis]);
  return with_run(box, axis, first, before(box.start[axis] + box.size[axis]) - first);
}

std::vector<Box> before_cat(const Graph& graph, const Node& node, const Box& box) {
  std::vector<Box> boxes;
  std::int64_t start = 0;
  for (const NodeId input : node.inputs) {
    const std::int64_t count = graph[input].type.shape[node.axes[0]];
    boxes.push_back(placed_within(box, node.axes[0], start, 1, count));
    start += count;
  }
  return boxes;
}

Box before_reduction(const Shape& shape, const std::vector<int>& axes, const Box& box) {
  Box operand = whole_box(shape);
  const bool keeps_axes = box.size.size() == shape.size();
  std::size_t next = 0;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const bool is_reduced = std::ranges::count(axes, axis) > 0;
    if (!is_reduced) operand = with_run(operand, axis, box.start[next], box.size[next]);
    if (!is_reduced || keeps_axes) ++next;
  }
  return operand;
}

/// An op that works along one axis takes each line whole. A scatter's index may have fewer lines.
Box lines_within(const Shape& shape, int axis, Box box) {
  for (std::size_t i = 0; i < shape.size(); ++i)
    box.size[i] = std::clamp<std::int64_t>(shape[i] - box.start[i], 0, box.size[i]);
  return with_whole_axis(box, axis, shape);
}

/// Which of a product's axes the groups leave alone.
bool has_free_rows(const Graph& graph, const Node& node) {
  return graph[node.inputs[0]].type.shape.size() == 3 || graph[node.inputs[1]].type.shape.size() == 2;
}
bool has_free_columns(const Graph& graph, const Node& node) {
  return graph[node.inputs[1]].type.shape.size() == 3 || graph[node.inputs[0]].type.shape.size() == 2;
}

bool has_batch_axis(const Node& convolution) {
  return convolution.convolution.value().result != ConvolutionResult::WeightGradient;
}

/// Narrows the whole `operands` of a product or a convolution.
void narrow_factors(const Node& node, const Box& box, std::vector<Box>& operands) {
  const auto follow = [&](Box& operand, std::size_t axis, std::size_t result_axis) {
    if (box.size[result_axis] < node.type.shape[result_axis])
      operand = with_run(operand, axis, box.start[result_axis], box.size[result_axis]);
  };
  if (node.op == Op::Convolution)
    return follow(operands[node.convolution.value().result == ConvolutionResult::Output ? 0 : 1], 0, 0);
  const std::size_t rank = box.size.size();
  follow(operands[0], operands[0].size.size() - 2, rank - 2);
  follow(operands[1], operands[1].size.size() - 1, rank - 1);
  if (node.op == Op::Matmul) {  // which may have scales for its rows and columns
    for (std::size_t i = 2; i < operands.size(); ++i) operands[i] = before_broadcast(operands[i].size, box);
  }
  if (rank < 3) return;
  follow(operands[0], 0, 0);
  follow(operands[1], 0, 0);
}

}  // namespace

Box computable_box(const Graph& graph, const Node& node, Box box) {
  const Shape& shape = node.type.shape;
  Box whole = whole_box(shape);
  if (shape.empty()) return whole;
  switch (node.op) {
    case Op::Scan:
    case Op::Sort: return with_whole_axis(box, node.axes[0], shape);
    // Each part of a line takes all of its indices, so only a line that is alone is cut.
    case Op::Scatter:
      return element_count(box.size) == box.size[node.axes[0]] ? box
                                                               : with_whole_axis(box, node.axes[0], shape);
    case Op::Convolution: return has_batch_axis(node) ? with_run(whole, 0, box.start[0], box.size[0]) : whole;
    case Op::GroupedMatmul: {
      const std::size_t rows = shape.size() - 2;
      if (has_free_rows(graph, node)) whole = with_run(whole, rows, box.start[rows], box.size[rows]);
      return has_free_columns(graph, node) ? with_run(whole, rows + 1, box.start.back(), box.size.back())
                                           : whole;
    }
    case Op::Matmul: return box;
    default: return is_barrier(node.op) ? whole : box;
  }
}

std::vector<Box> operand_boxes(const Graph& graph, const Node& node, const Box& box) {
  std::vector<Box> boxes;
  for (const NodeId input : node.inputs) boxes.push_back(whole_box(graph[input].type.shape));
  if (boxes.empty() || box.size == node.type.shape) return boxes;
  const Shape first = boxes[0].size;
  const int axis = node.axes.empty() ? 0 : node.axes[0];
  switch (node.op) {
    case Op::Reshape: return {before_reshape(first, node.type.shape, box)};
    case Op::Permute:
      for (std::size_t i = 0; i < node.axes.size(); ++i)
        boxes[0] = with_run(boxes[0], node.axes[i], box.start[i], box.size[i]);
      return boxes;
    case Op::Slice:
      return {with_run(box, axis, node.start + box.start[axis] * node.step,
                       (box.size[axis] - 1) * node.step + 1)};
    case Op::Flip:
      boxes[0] = box;
      for (const int each : node.axes) boxes[0].start[each] = first[each] - box.start[each] - box.size[each];
      return boxes;
    case Op::Cat: return before_cat(graph, node, box);
    case Op::SliceScatter: return {box, placed_within(box, axis, node.start, node.step, boxes[1].size[axis])};
    case Op::Gather: return {with_whole_axis(before_broadcast(first, box), axis, first), box};
    case Op::Reduce: return {before_reduction(first, node.axes, box)};
    case Op::Scan:
    case Op::Sort: return {lines_within(first, axis, box)};
    case Op::Scatter:
      return {box, lines_within(boxes[1].size, axis, box), lines_within(boxes[2].size, axis, box)};
    case Op::Matmul:
    case Op::GroupedMatmul:
    case Op::Convolution: narrow_factors(node, box, boxes); return boxes;
    default:
      for (Box& operand : boxes) operand = before_broadcast(operand.size, box);
      return boxes;
  }
}

Node node_for_part(const Graph& graph, const Node& node, const Box& box) {
  Node part = node;
  if (node.op == Op::Scatter) part.start = box.start[node.axes[0]];
  if (box.size == node.type.shape) return part;
  part.type = contiguous(node.type.dtype, box.size);
  if (node.op == Op::Iota) part.start += box.start[0] * node.step;
  if (node.op == Op::Slice) part.start = 0;
  if (node.op == Op::SliceScatter) {
    const int axis = node.axes[0];
    part.start += operand_boxes(graph, node, box)[1].start[axis] * node.step - box.start[axis];
  }
  return part;
}

Shape merged_shape(const Shape& from, const Shape& to, const Box& box) {
  const Box operand = before_reshape(from, to, box);
  Shape merged;
  for (const AxisRun& run : axis_runs(from, to)) {
    std::int64_t& count = merged.emplace_back(1);
    for (std::size_t axis = run.from; axis < run.from_end; ++axis) count *= operand.size[axis];
  }
  return merged;
}

Value part_of_merged(const Value& merged, const Shape& from, const Shape& to, const Box& box) {
  const Box operand = before_reshape(from, to, box);
  const std::vector<AxisRun> runs = axis_runs(from, to);
  Value first = merged;
  Shape strides(to.size());
  for (int i = 0; i < std::ssize(runs); ++i) {
    const AxisRun& run = runs[i];
    const std::int64_t skipped = flat_index(box.start, to, run.to, run.to_end) -
                                 flat_index(operand.start, from, run.from, run.from_end);
    first = sliced(first, i, skipped, 1);
    std::int64_t stride = merged.type.strides[i];
    for (std::size_t axis = run.to_end; axis-- > run.to; stride *= to[axis]) strides[axis] = stride;
  }
  return {first.first, {merged.type.dtype, box.size, strides}, merged.bounded};
}

}  // namespace fusescope::reference
