// Ops that rearrange, join or look up elements.

#include <algorithm>

#include "engine/import/aten/picks.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

Results flip(GraphBuilder& b, const Arguments& a) {
  return b.flip(a.tensor(), normalized_axes(a.integers("dims"), b.rank(a.tensor())));
}

Results cat(GraphBuilder& b, const Arguments& a) {
  std::vector<NodeId> parts = a.tensors("tensors");
  if (parts.empty()) throw UserError("there are no tensors to join");
  // PyTorch lets a tensor of shape [0] be joined to any other.
  const auto is_placeholder = [&](NodeId part) { return b.shape(part) == Shape{0}; };
  const auto model = std::ranges::find_if_not(parts, is_placeholder);
  if (model == parts.end()) return b.cat(parts, 0);
  const int axis = axis_of(b, *model, a, 0);
  Shape nothing = b.shape(*model);
  if (!nothing.empty()) nothing[axis] = 0;
  for (NodeId& part : parts) {
    if (is_placeholder(part)) part = b.reshape(part, nothing);
  }
  return b.cat(parts, axis);
}

Results stack(GraphBuilder& b, const Arguments& a) {
  std::vector<NodeId> parts = a.tensors("tensors");
  if (parts.empty()) throw UserError("there are no tensors to join");
  const int axis = normalized_axis(a.integer("dim", 0), b.rank(parts[0]) + 1);
  const Shape each = b.shape(parts[0]);
  for (NodeId& part : parts) {
    if (b.shape(part) != each) {
      throw UserError(
          fmt::format("shapes {} and {} do not match", to_string(each), to_string(b.shape(part))));
    }
    part = b.unsqueeze(part, axis);
  }
  return b.cat(parts, axis);
}

Results repeat(GraphBuilder& b, const Arguments& a) {
  Shape repeats = a.integers(a.has("dims") ? "dims" : "repeats");
  Shape from = b.shape(a.tensor());
  if (a.has("dims") && repeats.size() < from.size())
    repeats.insert(repeats.begin(), from.size() - repeats.size(), 1);
  if (repeats.size() < from.size())
    throw UserError(fmt::format("each axis of {} needs a count", to_string(from)));
  from.insert(from.begin(), repeats.size() - from.size(), 1);
  Shape spread;
  Shape tiled;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (repeats[axis] != 1) {
      spread.push_back(1);
      tiled.push_back(repeats[axis]);
    }
    spread.push_back(from[axis]);
    tiled.push_back(from[axis]);
  }
  const NodeId tiles = b.expand(b.reshape(a.tensor(), spread), tiled);
  std::ranges::transform(from, repeats, from.begin(), std::multiplies<>());
  return row_major_copy(b, b.reshape(tiles, from));
}

Results roll(GraphBuilder& b, const Arguments& a) {
  const Shape shifts = a.integers("shifts");
  const Shape dims = a.has("dims") ? a.integers("dims") : Shape{};
  if (shifts.size() != std::max<std::size_t>(dims.size(), 1)) throw UserError("each axis needs one shift");
  const Shape shape = b.shape(a.tensor());
  NodeId x = dims.empty() ? b.reshape(a.tensor(), {element_count(shape)}) : a.tensor();
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    const int axis = dims.empty() ? 0 : normalized_axis(dims[i], shape.size());
    const std::int64_t size = size_along(b, x, axis);
    const std::int64_t wrapped = size == 0 ? 0 : (shifts[i] % size + size) % size;
    x = b.cat({b.slice(x, axis, size - wrapped, wrapped), b.slice(x, axis, 0, size - wrapped)}, axis);
  }
  return b.reshape(x, shape);
}

Results slice_scatter(GraphBuilder& b, const Arguments& a) {
  const NodeId base = a.tensor();
  const int axis = axis_of(b, base, a, 0);
  const Range range = range_of(a, size_along(b, base, axis));
  const Shape part = with_axes(b.shape(base), axis, {range.count});
  return b.slice_scatter(base, b.expand(a.tensor("src"), part), axis, range.start, range.step);
}

Results select_scatter(GraphBuilder& b, const Arguments& a) {
  const NodeId base = a.tensor();
  const int axis = axis_of(b, base, a);
  const std::int64_t index = position_in(a.integer("index"), size_along(b, base, axis));
  const Shape part = with_axes(b.shape(base), axis, {});
  return b.slice_scatter(base, b.unsqueeze(b.expand(a.tensor("src"), part), axis), axis, index);
}

// The gradient of a slice or a select: zeros, with the incoming gradient in its place.
Results slice_backward(GraphBuilder& b, const Arguments& a) {
  const NodeId grad = a.tensor("grad_output");
  const NodeId zeros = b.full(b.dtype(grad), a.integers("input_sizes"), false);
  const int axis = axis_of(b, zeros, a);
  const std::int64_t size = size_along(b, zeros, axis);
  if (!a.has("index")) return b.slice_scatter(zeros, grad, axis, range_of(a, size).start, a.integer("step"));
  const Shape part = with_axes(b.shape(zeros), axis, {1});
  return b.slice_scatter(zeros, b.reshape(grad, part), axis, position_in(a.integer("index"), size));
}

template <Pointwise kKeeps>
Results triangle(GraphBuilder& b, const Arguments& a) {
  const Shape shape = b.shape(a.tensor());
  if (shape.size() < 2) throw UserError(fmt::format("{} is not a matrix", to_string(shape)));
  const NodeId last_columns =
      b.unsqueeze(b.iota(DType::I64, shape[shape.size() - 2], a.integer("diagonal", 0)), 1);
  const Term columns(b, b.iota(DType::I64, shape.back()));
  return columns.apply(kKeeps, last_columns).where(a.tensor(), false).node();
}

Results gather(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  const NodeId index = a.tensor("index");
  if (element_count(b.shape(index)) == 0) return b.full(b.dtype(x), b.shape(index), false);
  const NodeId table = with_an_axis(b, x);
  return b.reshape(b.gather(table, axis_of(b, x, a), with_an_axis(b, index)), b.shape(index));
}

Results embedding(GraphBuilder& b, const Arguments& a) {
  const NodeId weight = a.tensor("weight");
  return take(b, weight, 0, a.tensor("indices"));
}

Results index_select(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  const NodeId index = a.tensor("index");
  if (b.rank(x) == 0) return take(b, b.unsqueeze(x, 0), 0, b.reshape(index, {}));
  if (b.rank(index) > 1) throw UserError("the index must be a vector");
  return take(b, x, axis_of(b, x, a), flattened(b, index));
}

NodeId indexed(GraphBuilder& b, NodeId x, const Indices& indices) {
  const Picks picks = merged_picks(b, x, indices);
  return take(b, picks.table, picks.axis, picks.position);
}

Results index(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  return indexed(b, x, a.optional_tensors("indices"));
}

Results masked_index(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  const NodeId found = indexed(b, x, clamped_indices(b, x, a.optional_tensors("indices")));
  const NodeId fill = b.full(b.dtype(x), {}, a.operand("fill"));
  return Term(b, a.tensor("mask")).where(found, fill).node();
}

Results take_flat(GraphBuilder& b, const Arguments& a) {
  const NodeId x = flattened(b, a.tensor());
  return indexed(b, x, {a.tensor("index")});
}

Results take_along_dim(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.has("dim") ? a.tensor() : flattened(b, a.tensor());
  const NodeId index = a.has("dim") ? a.tensor("indices") : flattened(b, a.tensor("indices"));
  if (b.rank(x) != b.rank(index) || b.rank(x) == 0)
    throw UserError("the indices need as many axes as the tensor");
  const int axis = axis_of(b, x, a, 0);
  const Shape common =
      broadcast_shapes(with_axes(b.shape(x), axis, {1}), with_axes(b.shape(index), axis, {1}));
  const NodeId table = b.expand(x, with_axes(common, axis, {b.shape(x)[axis]}));
  const NodeId positions = counted_from_start(b, index, b.shape(x)[axis]).node();
  return b.gather(table, axis, b.expand(positions, with_axes(common, axis, {b.shape(index)[axis]})));
}

Results one_hot(GraphBuilder& b, const Arguments& a) {
  const std::int64_t classes = a.integer("num_classes", -1);
  if (classes < 1) throw Unsupported();  // the shape depends on the data
  const NodeId index =
      b.unsqueeze(checked_index(b, a.tensor(), classes), static_cast<int>(b.rank(a.tensor())));
  return Term(b, b.iota(DType::I64, classes)).apply(Pointwise::Eq, index).to(DType::I64);
}

Results repeat_interleave(GraphBuilder& b, const Arguments& a) {
  if (!a.has("repeats")) throw Unsupported();
  const std::int64_t repeats = a.integer("repeats");
  const NodeId x = a.has("dim") ? with_an_axis(b, a.tensor()) : flattened(b, a.tensor());
  const int axis = axis_of(b, x, a, 0);
  const Shape shape = b.shape(x);
  const NodeId spread = b.expand(b.unsqueeze(x, axis + 1), with_axes(shape, axis, {shape[axis], repeats}));
  return row_major_copy(b, b.reshape(spread, with_axes(shape, axis, {shape[axis] * repeats})));
}

Results diff(GraphBuilder& b, const Arguments& a) {
  NodeId x = a.tensor();
  const int axis = axis_of(b, x, a, -1);
  if (a.integer("n", 1) == 0) return b.copy(x);
  if (a.has("prepend")) x = b.cat({a.tensor("prepend"), x}, axis);
  if (a.has("append")) x = b.cat({x, a.tensor("append")}, axis);
  for (std::int64_t round = 0; round < a.integer("n", 1) && size_along(b, x, axis) > 0; ++round) {
    const std::int64_t count = b.shape(x)[axis] - 1;
    x = b.pointwise(b.dtype(x) == DType::Bool ? Pointwise::Ne : Pointwise::Sub,
                    {b.slice(x, axis, 1, count), b.slice(x, axis, 0, count)});
  }
  return x;
}

}  // namespace

const OpRows kIndexingRows{
    {"flip prims::rev", "self dims", flip},
    {"cat concat concatenate", "tensors dim", cat},
    {"stack", "tensors dim", stack},
    {"repeat", "self repeats", repeat},
    {"tile", "self dims", repeat},
    {"roll", "self shifts dims", roll},
    {"slice_scatter", "self src dim start end step", slice_scatter},
    {"select_scatter", "self src dim index", select_scatter},
    {"slice_backward", "grad_output input_sizes dim start end step", slice_backward},
    {"select_backward", "grad_output input_sizes dim index", slice_backward},
    {"tril", "self diagonal", triangle<Pointwise::Le>},
    {"triu", "self diagonal", triangle<Pointwise::Ge>},
    {"gather", "self dim index sparse_grad", gather},
    {"embedding", "weight indices padding_idx scale_grad_by_freq sparse", embedding},
    {"index_select", "self dim index", index_select},
    {"index _unsafe_index", "self indices", index},
    {"_unsafe_masked_index", "self mask indices fill", masked_index},
    {"take", "self index", take_flat},
    {"take_along_dim", "self indices dim", take_along_dim},
    {"one_hot", "self num_classes", one_hot},
    {"repeat_interleave", "self repeats dim output_size", repeat_interleave},
    {"diff", "self n dim prepend append", diff},
};

}  // namespace fusescope::aten
