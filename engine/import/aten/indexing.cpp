// Ops that rearrange, join, pad or look up elements.

#include <algorithm>

#include "engine/import/aten/formula.h"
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
  const Shape repeats = a.integers("repeats");
  Shape from = b.shape(a.tensor());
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
  return with_memory_format(b, b.copy(b.reshape(tiles, from)), "torch.contiguous_format");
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

Results pad(GraphBuilder& b, const Arguments& a) {
  if (a.word("mode", "constant") != "constant") throw Unsupported();
  NodeId x = a.tensor();
  const Shape widths = a.integers("pad");
  if (widths.size() % 2 != 0 || widths.size() > 2 * b.rank(x)) {
    throw UserError(fmt::format("the padding {} does not fit {}", to_string(widths), to_string(b.shape(x))));
  }
  for (std::size_t pair = 0; pair < widths.size() / 2; ++pair) {
    const int axis = static_cast<int>(b.rank(x) - 1 - pair);
    const std::int64_t before = widths[2 * pair];
    const std::int64_t after = widths[2 * pair + 1];
    const std::int64_t size = b.shape(x)[axis];
    if (std::min(before, after) < -size) throw UserError("negative padding removes more than the whole axis");
    const std::int64_t cut_before = std::max<std::int64_t>(-before, 0);
    const std::int64_t cut = cut_before + std::max<std::int64_t>(-after, 0);
    if (cut > 0) x = b.slice(x, axis, cut_before, size - cut);
    const auto margin = [&](std::int64_t width) {
      Shape shape = b.shape(x);
      shape[axis] = width;
      return b.full(b.dtype(x), shape, a.number("value", false));
    };
    std::vector<NodeId> parts{x};
    if (before > 0) parts.insert(parts.begin(), margin(before));
    if (after > 0) parts.push_back(margin(after));
    if (parts.size() > 1) x = b.cat(parts, axis);
  }
  return is_view(b.graph()[x].op) || x == a.tensor() ? b.copy(x) : x;
}

Results slice_scatter(GraphBuilder& b, const Arguments& a) {
  const NodeId base = a.tensor();
  const int axis = axis_of(b, base, a, 0);
  const Range range = range_of(a, size_along(b, base, axis));
  Shape part = b.shape(base);
  part[axis] = range.count;
  return b.slice_scatter(base, b.expand(a.tensor("src"), part), axis, range.start, range.step);
}

Results select_scatter(GraphBuilder& b, const Arguments& a) {
  const NodeId base = a.tensor();
  const int axis = axis_of(b, base, a);
  const std::int64_t index = position_in(a.integer("index"), size_along(b, base, axis));
  Shape part = b.shape(base);
  part.erase(part.begin() + axis);
  return b.slice_scatter(base, b.unsqueeze(b.expand(a.tensor("src"), part), axis), axis, index);
}

// The gradient of a slice or a select: zeros, with the incoming gradient in its place.
Results slice_backward(GraphBuilder& b, const Arguments& a) {
  const NodeId grad = a.tensor("grad_output");
  const NodeId zeros = b.full(b.dtype(grad), a.integers("input_sizes"), false);
  const int axis = axis_of(b, zeros, a);
  const std::int64_t size = size_along(b, zeros, axis);
  if (!a.has("index")) return b.slice_scatter(zeros, grad, axis, range_of(a, size).start, a.integer("step"));
  Shape part = b.shape(zeros);
  part[axis] = 1;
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
  const auto with_axis = [&](NodeId t) { return b.rank(t) == 0 ? b.unsqueeze(t, 0) : t; };
  const NodeId table = with_axis(x);
  return b.reshape(b.gather(table, axis_of(b, x, a), with_axis(index)), b.shape(index));
}

// x with `axis` replaced by the axes of `index`, whose values are positions along it.
NodeId take(GraphBuilder& b, NodeId x, int axis, NodeId index) {
  if (b.rank(index) == 0) return b.select(take(b, x, axis, b.unsqueeze(index, 0)), axis, 0);
  const Shape picks = b.shape(index);
  const auto around = [&](const Shape& outer, const Shape& middle) {
    Shape shape = outer;
    shape.insert(shape.erase(shape.begin() + axis), middle.begin(), middle.end());
    return shape;
  };
  const Shape from = b.shape(x);
  Shape spread(picks.size(), 1);
  Shape repeated = picks;
  spread[0] = repeated[0] = size_along(b, x, axis);
  const NodeId table = b.expand(b.reshape(x, around(from, spread)), around(from, repeated));
  const NodeId positions = b.reshape(index, around(Shape(from.size(), 1), picks));
  return b.gather(table, axis, b.expand(positions, around(from, picks)));
}

Results embedding(GraphBuilder& b, const Arguments& a) {
  const NodeId weight = a.tensor("weight");
  return take(b, weight, 0, a.tensor("indices"));
}

Results index_select(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  const NodeId index = a.tensor("index");
  if (b.rank(x) == 0) throw Unsupported();
  if (b.rank(index) > 1) throw UserError("the index must be a vector");
  return take(b, x, axis_of(b, x, a), b.reshape(index, {element_count(b.shape(index))}));
}

// x[i, j]: the indexed axes are merged into one, and the indices into one position along it.
Results index(GraphBuilder& b, const Arguments& a) {
  NodeId x = a.tensor();
  const std::vector<std::optional<NodeId>> indices = a.optional_tensors("indices");
  const Shape from = b.shape(x);
  if (indices.size() > from.size()) throw UserError(fmt::format("too many indices for {}", to_string(from)));
  std::vector<int> indexed;
  std::vector<int> others;
  std::optional<Term> position;
  for (int axis = 0; axis < std::ssize(from); ++axis) {
    const std::optional<NodeId> given = axis < std::ssize(indices) ? indices[axis] : std::nullopt;
    (given ? indexed : others).push_back(axis);
    if (!given) continue;
    if (b.dtype(*given) == DType::Bool || b.dtype(*given) == DType::U8) throw Unsupported();  // a mask
    if (is_float(b.dtype(*given))) throw UserError("an index must be i64 or i32");
    const Term signed_index(b, b.cast(*given, DType::I64));
    const Term from_end = signed_index + from[axis];
    const Term wrapped = (signed_index < std::int64_t{0}).where(from_end, signed_index);
    position = position ? *position * from[axis] + wrapped : wrapped;
  }
  if (!position) throw Unsupported();
  int first = indexed.front();
  if (indexed.back() - first + 1 != std::ssize(indexed)) {  // apart, so their axes go to the front
    others.insert(others.begin(), indexed.begin(), indexed.end());
    x = b.permute(x, others);
    first = 0;
  }
  Shape merged = b.shape(x);
  const auto begin = merged.begin() + first;
  *begin = element_count(Shape(begin, begin + std::ssize(indexed)));
  merged.erase(begin + 1, begin + std::ssize(indexed));
  return take(b, b.reshape(x, merged), first, position->node());
}

constexpr OpRow kIndexingRows[]{
    {"flip prims::rev", "self dims", flip},
    {"cat concat", "tensors dim", cat},
    {"stack", "tensors dim", stack},
    {"repeat", "self repeats", repeat},
    {"roll", "self shifts dims", roll},
    {"constant_pad_nd", "self pad value", pad},
    {"pad", "self pad mode value", pad},
    {"slice_scatter", "self src dim start end step", slice_scatter},
    {"select_scatter", "self src dim index", select_scatter},
    {"slice_backward", "grad_output input_sizes dim start end step", slice_backward},
    {"select_backward", "grad_output input_sizes dim index", slice_backward},
    {"tril", "self diagonal", triangle<Pointwise::Le>},
    {"triu", "self diagonal", triangle<Pointwise::Ge>},
    {"gather", "self dim index sparse_grad", gather},
    {"embedding", "weight indices padding_idx scale_grad_by_freq sparse", embedding},
    {"index_select", "self dim index", index_select},
    {"index.Tensor _unsafe_index.Tensor", "self indices", index},
};

}  // namespace

std::span<const OpRow> indexing_rows() { return kIndexingRows; }

}  // namespace fusescope::aten
