#include "engine/import/aten/picks.h"

#include <algorithm>
#include <cstdlib>

#include "engine/graph/write_marking.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

// So many roundings cost a 16-bit sum little.
constexpr std::int64_t kFewRepeats = 16;
// An axis this many times as long as the index is mostly left alone.
constexpr std::int64_t kSparseRatio = 4;

void check_index_count(const Shape& shape, const Indices& indices) {
  if (indices.size() > shape.size())
    throw UserError(fmt::format("too many indices for {}", to_string(shape)));
}

// One position of each axis, `kept` aside, along which x repeats.
NodeId without_repeats(GraphBuilder& b, NodeId x, int kept) {
  const TensorType type = b.type(x);
  for (int axis = 0; axis < std::ssize(type.shape); ++axis) {
    if (axis != kept && type.shape[axis] > 1 && type.strides[axis] == 0) x = b.slice(x, axis, 0, 1);
  }
  return x;
}

// With one value for each line, no two meet, so a comparison finds each one's place. That fuses with what
// computes the base.
NodeId placed_by_comparison(GraphBuilder& b, NodeId base, int axis, NodeId index, NodeId values,
                            std::optional<Reduction> reduction) {
  const Term places(b, positions_along(b, b.shape(base), axis, DType::I64));
  const Term is_hit = places.apply(Pointwise::Eq, checked_index(b, index, b.shape(base)[axis]));
  if (!reduction) return is_hit.where(values, base).node();
  Pointwise op = *reduction == Reduction::Sum ? Pointwise::Add : Pointwise::Mul;
  if (*reduction == Reduction::Max) op = Pointwise::Maximum;
  if (*reduction == Reduction::Min) op = Pointwise::Minimum;
  return is_hit.where(b.pointwise(op, {base, values}), base).node();
}

// For each position along the axis, the last item of `line` that names it, or -1.
Term last_writers(GraphBuilder& b, NodeId line, int axis, std::int64_t size) {
  const Shape extent = b.shape(line);
  const DType counter = counting_type(extent[axis]);
  const NodeId nobody = b.full(counter, with_axes(extent, axis, {size}), std::int64_t{-1});
  const NodeId items = positions_along(b, extent, axis, counter);
  return Term(b, b.scatter(Reduction::Max, nobody, axis, line, items)).with_role("writer");
}

// For each item of `line`, the last that names the same position. A few are compared in pairs, which takes
// one launch and no table as long as the axis.
NodeId last_equals(GraphBuilder& b, NodeId line, int axis, std::int64_t size) {
  constexpr double kFewPairs = 1 << 22;
  const Shape extent = b.shape(line);
  const auto count = static_cast<double>(extent[axis]);
  if (count * count > 8 * static_cast<double>(size) &&
      count * static_cast<double>(element_count(extent)) > kFewPairs)
    return b.gather(last_writers(b, line, axis, size).node(), axis, line);
  const int last = static_cast<int>(extent.size());
  const NodeId own = b.unsqueeze(line, last);
  const Term is_equal = Term(b, own).apply(Pointwise::Eq, b.transpose(own, axis, last));
  const Term items = is_equal.where(b.iota(counting_type(extent[axis]), extent[axis]), std::int64_t{0});
  return items.reduce(Reduction::Max, {last}, false).with_role("last").node();
}

// All that go to one element take the last of their values. So it does not matter which store comes last, and
// the result is PyTorch's on the CPU.
NodeId overwritten(GraphBuilder& b, NodeId base, int axis, NodeId index, NodeId values, bool is_distinct) {
  const Shape extent = b.shape(index);
  values = b.expand(values, extent);
  if (!is_distinct && extent[axis] > 1 && b.type(values).strides[axis] != 0) {
    const NodeId last = last_equals(b, without_repeats(b, index, axis), axis, b.shape(base)[axis]);
    values = b.gather(values, axis, b.expand(last, extent));
  }
  return add_scatter(b, std::nullopt, base, axis, index, values);
}

bool is_in_memory(const Graph& graph, NodeId x) {
  return comes_from_input(graph, x) || is_barrier(graph[base_of(graph, x)].op);
}

// A 16-bit sum that is rounded after each of many terms stops growing. So it is made in f32, unless few terms
// are known to meet.
NodeId combined(GraphBuilder& b, NodeId base, int axis, NodeId index, NodeId values, Reduction reduction,
                std::int64_t most_repeats) {
  const TensorType whole = b.type(base);
  const Shape extent = b.shape(index);
  if (!is_half(whole.dtype) || reduction == Reduction::Max || reduction == Reduction::Min)
    return b.scatter(reduction, base, axis, index, values);
  if (most_repeats <= kFewRepeats || extent[axis] == 1)
    return add_scatter(b, reduction, base, axis, index, values);
  if (!is_in_memory(b.graph(), base) || extent[axis] > whole.shape[axis] / kSparseRatio)
    return b.scatter(reduction, base, axis, index, values);
  // Only the elements that change are widened. Those for one place meet in the last of them.
  const NodeId last =
      b.expand(last_equals(b, without_repeats(b, index, axis), axis, whole.shape[axis]), extent);
  const NodeId sums = b.scatter(reduction, b.gather(base, axis, index), axis, last, values);
  return add_scatter(b, std::nullopt, base, axis, index, b.gather(sums, axis, last));
}

// Whether a few whole rows go into a large constant.
bool is_sparse(GraphBuilder& b, NodeId base, int axis, NodeId index) {
  constexpr std::int64_t kLeastBytes = 8 << 20;
  constexpr std::int64_t kShortestRow = 32;
  const TensorType whole = b.type(base);
  const TensorType places = b.type(index);
  const int last = static_cast<int>(whole.shape.size()) - 1;
  return b.graph()[base_of(b.graph(), base)].op == Op::Full && dense_bytes(whole) >= kLeastBytes &&
         places.shape == with_axes(whole.shape, axis, {places.shape[axis]}) &&
         places.shape[axis] <= whole.shape[axis] / kSparseRatio && axis != last &&
         places.strides[last] == 0 && whole.shape[last] >= kShortestRow;
}

// The rows meet in a table with one for each index. The result picks from that, so its readers can compute it
// and it is never filled first.
NodeId combined_compactly(GraphBuilder& b, NodeId base, int axis, NodeId index, NodeId values,
                          Reduction reduction, std::int64_t most_repeats) {
  const Shape shape = b.shape(base);
  const Shape extent = b.shape(index);
  const NodeId line = without_repeats(b, index, axis);
  const Term writer = last_writers(b, line, axis, shape[axis]);
  const NodeId rows = b.expand(b.gather(writer.node(), axis, line), extent);
  const NodeId start = b.slice(base, axis, 0, extent[axis]);
  const NodeId table = b.with_role(combined(b, start, axis, rows, values, reduction, most_repeats), "rows");
  const NodeId picked = b.gather(table, axis, b.expand(writer.apply(Pointwise::Relu).node(), shape));
  return (writer < std::int64_t{0}).where(base, picked).node();
}

// Whether all of an index's elements are known to name different positions of an axis of this size.
bool never_repeats(const Graph& graph, NodeId index, std::int64_t size) {
  for (NodeId next = index;;) {
    const Node& node = graph[next];
    if (is_float(node.type.dtype) || size_of(node.type.dtype) < 4) return false;
    // Positions that count from the end could meet others in a longer run.
    if (node.op == Op::Iota)
      return node.step != 0 && node.step >= -size && node.step <= size &&
             node.type.shape[0] <= size / std::abs(node.step);
    if (node.op == Op::Sort)
      return element_count(node.type) == node.type.shape[node.axes[0]] &&
             graph[node.inputs[0]].type.shape[node.axes[0]] <= size;
    if (node.op == Op::Expand || !(is_view(node.op) || node.op == Op::Pointwise)) return false;
    if (node.inputs.empty()) return false;
    next = node.inputs[0];
    if (is_view(node.op)) continue;
    const bool shifts = node.pointwise == Pointwise::Add || node.pointwise == Pointwise::Sub;
    if (!shifts && node.pointwise != Pointwise::Cast && node.pointwise != Pointwise::Copy) return false;
    if (node.inputs.size() == 1) continue;
    const auto is_single = [&](NodeId input) { return element_count(graph[input].type) == 1; };
    if (!is_single(node.inputs[0]) && !is_single(node.inputs[1])) return false;
    next = node.inputs[is_single(node.inputs[0]) ? 1 : 0];
  }
}

}  // namespace

Shape with_axes(Shape shape, int axis, const Shape& middle) {
  shape.insert(shape.erase(shape.begin() + axis), middle.begin(), middle.end());
  return shape;
}

NodeId take(GraphBuilder& builder, NodeId x, int axis, NodeId index) {
  if (builder.rank(index) == 0)
    return builder.select(take(builder, x, axis, builder.unsqueeze(index, 0)), axis, 0);
  const Shape picks = builder.shape(index);
  const Shape from = builder.shape(x);
  Shape spread(picks.size(), 1);
  Shape repeated = picks;
  spread[0] = repeated[0] = size_along(builder, x, axis);
  const NodeId table =
      builder.expand(builder.reshape(x, with_axes(from, axis, spread)), with_axes(from, axis, repeated));
  const NodeId positions = builder.reshape(index, with_axes(Shape(from.size(), 1), axis, picks));
  return builder.gather(table, axis, builder.expand(positions, with_axes(from, axis, picks)));
}

NodeId summed_at(GraphBuilder& builder, NodeId values, int axis, NodeId index, std::int64_t size) {
  const Shape picks = builder.shape(index);
  Shape extent = builder.shape(values);
  if (axis + picks.size() > extent.size() || !std::equal(picks.begin(), picks.end(), extent.begin() + axis))
    throw UserError(fmt::format("{} lacks the axes {}", to_string(extent), to_string(picks)));
  extent.erase(extent.begin() + axis + 1, extent.begin() + axis + std::ssize(picks));
  extent[axis] = element_count(picks);
  const NodeId line = builder.reshape(index, with_axes(Shape(extent.size(), 1), axis, {extent[axis]}));
  const NodeId places = builder.expand(line, extent);
  const NodeId zeros = builder.full(builder.dtype(values), with_axes(extent, axis, {size}), false);
  return scattered(builder, zeros, axis, places, builder.reshape(values, extent), Reduction::Sum);
}

NodeId zero_padded(GraphBuilder& builder, NodeId x, int axis, std::int64_t before, std::int64_t after) {
  const auto zeros = [&](std::int64_t width) {
    return builder.full(builder.dtype(x), with_axes(builder.shape(x), axis, {width}), false);
  };
  std::vector<NodeId> parts{x};
  if (before != 0) parts.insert(parts.begin(), zeros(before));
  if (after != 0) parts.push_back(zeros(after));
  return parts.size() > 1 ? builder.cat(parts, axis) : x;
}

NodeId checked_index(GraphBuilder& builder, NodeId index, std::int64_t size) {
  return take(builder, builder.iota(DType::I64, size), 0, index);
}

Term counted_from_start(GraphBuilder& builder, NodeId index, std::int64_t size) {
  if (builder.dtype(index) == DType::Bool || builder.dtype(index) == DType::U8) throw Unsupported();
  if (is_float(builder.dtype(index))) throw UserError("an index must be i64 or i32");
  const Term signed_index(builder, builder.cast(index, DType::I64));
  const Term from_end = signed_index + size;
  return (signed_index < std::int64_t{0}).where(from_end, signed_index);
}

Picks merged_picks(GraphBuilder& builder, NodeId x, const Indices& indices) {
  const Shape from = builder.shape(x);
  check_index_count(from, indices);
  const auto count = std::ranges::count_if(indices, &std::optional<NodeId>::has_value);
  std::vector<int> indexed;
  std::vector<int> others;
  std::optional<Term> position;
  for (int axis = 0; axis < std::ssize(from); ++axis) {
    const std::optional<NodeId> given = axis < std::ssize(indices) ? indices[axis] : std::nullopt;
    (given ? indexed : others).push_back(axis);
    if (!given) continue;
    Term index = counted_from_start(builder, *given, from[axis]);
    // Out of range, it would name a neighbour's element.
    if (count > 1) index = {builder, checked_index(builder, index.node(), from[axis])};
    position = position ? position->fma(from[axis], index) : index;
  }
  if (!position) throw Unsupported();
  Picks picks{x, indexed.front(), position->node(), axes_from(builder, x)};
  if (indexed.back() - indexed.front() + 1 != count) {  // apart, so their axes go to the front
    others.insert(others.begin(), indexed.begin(), indexed.end());
    picks = {builder.permute(x, others), 0, picks.position, others};
  }
  Shape merged = builder.shape(picks.table);
  const auto begin = merged.begin() + picks.axis;
  *begin = element_count(Shape(begin, begin + count));
  merged.erase(begin + 1, begin + count);
  picks.table = builder.reshape(picks.table, merged);
  return picks;
}

Indices clamped_indices(GraphBuilder& builder, NodeId x, Indices indices) {
  const Shape shape = builder.shape(x);
  check_index_count(shape, indices);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    std::optional<NodeId>& index = indices[axis];
    if (shape[axis] == 0) throw Unsupported();
    if (index) index = Term(builder, *index).clamp(-shape[axis], shape[axis] - 1).node();
  }
  return indices;
}

std::int64_t most_repeats_in(const Graph& graph, NodeId index, std::int64_t size) {
  if (never_repeats(graph, index, size)) return 1;
  while (graph[index].op == Op::Reshape) index = graph[index].inputs[0];
  // A router's tokens are the sorted positions of their choices, divided by the choices that each has.
  const Node& node = graph[index];
  if (node.op != Op::Pointwise || node.pointwise != Pointwise::FloorDiv || node.inputs.size() != 1 ||
      !node.literals[1])
    return kAnyRepeats;
  const std::int64_t* divisor = std::get_if<std::int64_t>(&node.literals[1].value());
  if (divisor == nullptr || *divisor < 1 || *divisor > kFewRepeats) return kAnyRepeats;
  return never_repeats(graph, node.inputs[0], size * *divisor) ? *divisor : kAnyRepeats;
}

NodeId scattered(GraphBuilder& builder, NodeId base, int axis, NodeId index, NodeId values,
                 std::optional<Reduction> reduction, std::int64_t most_repeats) {
  const Shape shape = builder.shape(base);
  const Shape extent = builder.shape(index);
  if (element_count(extent) == 0) return builder.copy(base);
  builder.check_index(base, axis, index);
  // A few values for each row, as a router's top experts are, take fewer launches one after the other.
  constexpr std::int64_t kMostCompared = 8;
  const bool is_last_axis = axis + 1 == std::ssize(shape);
  if (extent[axis] > (is_last_axis ? kMostCompared : 1) || is_in_memory(builder.graph(), base)) {
    if (!reduction) return overwritten(builder, base, axis, index, values, most_repeats == 1);
    return (is_sparse(builder, base, axis, index) ? combined_compactly : combined)(
        builder, base, axis, index, values, *reduction, most_repeats);
  }
  for (int other = 0; other < std::ssize(shape); ++other) {
    if (other == axis || extent[other] == shape[other]) continue;
    const NodeId reached = builder.slice(base, other, 0, extent[other]);
    return builder.slice_scatter(base, scattered(builder, reached, axis, index, values, reduction), other, 0);
  }
  values = builder.expand(builder.cast(values, builder.dtype(base)), extent);
  index = without_repeats(builder, index, axis);
  NodeId result = base;
  for (std::int64_t item = 0; item < extent[axis]; ++item) {
    const NodeId place = builder.slice(index, axis, item, 1);
    result =
        placed_by_comparison(builder, result, axis, place, builder.slice(values, axis, item, 1), reduction);
  }
  builder.prefer_strides(result, builder.type(base).strides);
  return result;
}

}  // namespace fusescope::aten
