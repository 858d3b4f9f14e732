// Ops that write through an index or a mask.

#include <algorithm>
#include <span>

#include "engine/import/aten/picks.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

/// How values join the element that they go to.
struct ScatterMode {
  std::optional<Reduction> reduction;
  bool includes_self = true;
  std::int64_t most_repeats = kAnyRepeats;
};

ScatterMode scatter_mode(const Arguments& a, bool adds) {
  using enum Reduction;
  if (!a.has("reduce")) return {.reduction = adds ? std::optional(Sum) : std::nullopt};
  constexpr std::pair<std::string_view, Reduction> kNames[]{
      {"add", Sum},   {"sum", Sum},  {"multiply", Prod}, {"prod", Prod},
      {"mean", Mean}, {"amax", Max}, {"amin", Min}};
  for (const auto& [name, reduction] : kNames) {
    if (a.word("reduce") == name) return {reduction, a.flag("include_self", true)};
  }
  throw UserError(fmt::format("'{}' is not 'sum', 'prod', 'mean', 'amax' or 'amin'", a.word("reduce")));
}

NodeId joined(GraphBuilder& b, NodeId base, int axis, NodeId index, NodeId values, const ScatterMode& how) {
  using enum Reduction;
  const DType dtype = b.dtype(base);
  if (!how.includes_self) {
    const bool picks_one = how.reduction == Max || how.reduction == Min;
    base = scattered(b, base, axis, index, picks_one ? values : b.full(dtype, {}, how.reduction == Prod),
                     std::nullopt, how.most_repeats);
  }
  if (how.reduction != Mean) return scattered(b, base, axis, index, values, how.reduction, how.most_repeats);
  const Term sum(b, scattered(b, base, axis, index, values, Sum));
  const NodeId own = b.full(DType::I32, b.shape(base), how.includes_self);
  const Term count(b, scattered(b, own, axis, index, b.full(DType::I32, {}, true), Sum));
  return sum
      .apply(is_float(dtype) ? Pointwise::Div : Pointwise::FloorDiv,
             count.apply(Pointwise::Maximum, std::int64_t{1}))
      .to(dtype);
}

NodeId as_tensor(GraphBuilder& b, const Operand& value, DType dtype) {
  const NodeId* tensor = std::get_if<NodeId>(&value);
  return tensor ? *tensor : b.full(dtype, {}, value);
}

// Whether each line of the index along the axis has positions from one sort, as those of a topk are.
bool is_sorting_along(const Graph& graph, NodeId index, int axis) {
  const auto keeps_lines = [&](const Node& node) {
    return node.op == Op::Slice ||
           (node.op == Op::Reshape && node.type.shape == graph[node.inputs[0]].type.shape);
  };
  while (keeps_lines(graph[index])) index = graph[index].inputs[0];
  return graph[index].op == Op::Sort && graph[index].axes[0] == axis;
}

template <bool kAdds>
Results scatter(GraphBuilder& b, const Arguments& a) {
  const NodeId self = a.tensor();
  const NodeId base = with_an_axis(b, self);
  const NodeId index = with_an_axis(b, a.tensor("index"));
  const Shape extent = b.shape(index);
  if (element_count(extent) == 0) return b.copy(self);
  NodeId values = as_tensor(b, a.operand(a.has("value") ? "value" : "src"), b.dtype(self));
  if (b.rank(values) == extent.size()) {  // it may be larger than the index
    for (int axis = 0; axis < std::ssize(extent); ++axis) {
      if (b.shape(values)[axis] != extent[axis]) values = b.slice(values, axis, 0, extent[axis]);
    }
  }
  const int axis = axis_of(b, self, a);
  ScatterMode how = scatter_mode(a, kAdds);
  how.most_repeats =
      is_sorting_along(b.graph(), index, axis) ? 1 : most_repeats_in(b.graph(), index, b.shape(base)[axis]);
  return b.reshape(joined(b, base, axis, index, values, how), b.shape(self));
}

// The reverse of `take`: `values` broadcast to the shape that it would give.
NodeId put(GraphBuilder& b, NodeId base, int axis, NodeId index, NodeId values, const ScatterMode& how) {
  const Shape shape = b.shape(base);
  const Shape count{element_count(b.shape(index))};
  const Shape extent = with_axes(shape, axis, count);
  const Shape picked = with_axes(shape, axis, b.shape(index));
  Shape given = b.shape(values);
  while (given.size() > picked.size() && given.front() == 1) given.erase(given.begin());
  values = b.reshape(b.expand(b.reshape(values, given), picked), extent);
  index = b.expand(b.reshape(index, with_axes(Shape(shape.size(), 1), axis, count)), extent);
  return joined(b, base, axis, index, values, how);
}

template <bool kAdds>
Results put_along_axis(GraphBuilder& b, const Arguments& a) {
  const NodeId self = a.tensor();
  if (b.rank(a.tensor("index")) > 1) throw UserError("the index must be a vector");
  NodeId values = as_tensor(b, a.operand(a.has("value") ? "value" : "source"), b.dtype(self));
  const Operand alpha = a.operand("alpha", true);
  if (number_in(alpha) != 1) values = b.pointwise(Pointwise::Mul, {values, alpha}, b.dtype(self));
  const int axis = axis_of(b, self, a);
  const NodeId base = with_an_axis(b, self);
  NodeId index = with_an_axis(b, a.tensor("index"));
  if (a.has("value"))
    index = counted_from_start(b, index, b.shape(base)[axis]).node();  // only index_fill allows that
  ScatterMode how = scatter_mode(a, kAdds);
  how.most_repeats = most_repeats_in(b.graph(), index, b.shape(base)[axis]);
  return b.reshape(put(b, base, axis, index, values, how), b.shape(self));
}

// x[mask] = values, where the values are the same for each element that the mask picks.
NodeId put_by_mask(GraphBuilder& b, NodeId x, const Indices& indices, NodeId values, bool accumulates) {
  const NodeId mask = indices.back().value();
  const Shape shape = b.shape(x);
  const std::size_t end = indices.size() - 1 + b.rank(mask);
  if (end > shape.size() ||
      !std::ranges::equal(b.shape(mask), std::span(shape).first(end).last(b.rank(mask)))) {
    throw UserError(
        fmt::format("a mask of shape {} does not fit {}", to_string(b.shape(mask)), to_string(shape)));
  }
  if (element_count(b.shape(values)) == 1) values = b.reshape(values, {});
  if (b.rank(values) > shape.size() - end) throw Unsupported();
  Shape spread = b.shape(mask);
  spread.insert(spread.end(), shape.size() - end, 1);
  values = b.cast(values, b.dtype(x));
  if (accumulates) values = b.pointwise(Pointwise::Add, {x, values});
  return b.pointwise(Pointwise::Where, {b.reshape(b.cast(mask, DType::Bool), spread), values, x});
}

NodeId put_by_indices(GraphBuilder& b, NodeId x, Indices indices, NodeId values, bool accumulates) {
  while (!indices.empty() && !indices.back()) indices.pop_back();
  if (std::ranges::count_if(indices, &std::optional<NodeId>::has_value) == 1) {
    const DType dtype = b.dtype(indices.back().value());
    if (dtype == DType::Bool || dtype == DType::U8) return put_by_mask(b, x, indices, values, accumulates);
  }
  const Picks picks = merged_picks(b, x, indices);
  ScatterMode how{.reduction = accumulates ? std::optional(Reduction::Sum) : std::nullopt};
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const std::optional<NodeId> index = indices[axis];
    if (index && element_count(b.shape(*index)) == element_count(b.shape(picks.position)))
      how.most_repeats = std::min(how.most_repeats, most_repeats_in(b.graph(), *index, b.shape(x)[axis]));
  }
  const NodeId table = put(b, picks.table, picks.axis, picks.position, values, how);
  if (std::ranges::is_sorted(picks.order)) return b.reshape(table, b.shape(x));
  Shape unmerged;
  std::vector<int> back(picks.order.size());
  for (const int axis : picks.order) {
    back[axis] = static_cast<int>(unmerged.size());
    unmerged.push_back(b.shape(x)[axis]);
  }
  return b.copy(b.permute(b.reshape(table, unmerged), back));
}

Results index_put(GraphBuilder& b, const Arguments& a) {
  const NodeId self = a.tensor();
  const Indices indices = a.optional_tensors("indices");
  return put_by_indices(b, self, indices, a.tensor("values"), a.flag("accumulate"));
}

Results masked_index_put(GraphBuilder& b, const Arguments& a) {
  const NodeId self = a.tensor();
  const Indices indices = clamped_indices(b, self, a.optional_tensors("indices"));
  const Term mask(b, a.tensor("mask"));
  return put_by_indices(b, self, indices, mask.where(a.tensor("values"), false).node(), true);
}

Results put_flat(GraphBuilder& b, const Arguments& a) {
  const NodeId self = a.tensor();
  const NodeId line = flattened(b, self);
  const NodeId index = flattened(b, a.tensor("index"));
  const NodeId values = flattened(b, a.tensor("source"));
  return b.reshape(put_by_indices(b, line, {index}, values, a.flag("accumulate")), b.shape(self));
}

// How many elements the mask picks before each one that it picks.
Term turns_in(GraphBuilder& b, const Term& mask) {
  const Shape shape = b.shape(mask.node());
  const NodeId flat = flattened(b, mask.node());
  const Term count(b, b.reshape(b.scan(Reduction::Sum, flat, 0, counting_type(element_count(shape))), shape));
  return (count - std::int64_t{1}).apply(Pointwise::Relu);
}

// The elements that the mask picks get those of the source, in turn.
Results masked_scatter(GraphBuilder& b, const Arguments& a) {
  const NodeId self = a.tensor();
  const Shape shape = broadcast_shapes(b.shape(self), b.shape(a.tensor("mask")));
  const NodeId source = flattened(b, a.tensor("source"));
  if (b.shape(source)[0] == 0) return b.copy(b.expand(self, shape));
  const Term mask(b, b.expand(a.tensor("mask"), shape));
  return mask.where(take(b, source, 0, turns_in(b, mask).node()), self).node();
}

// Each element of the source finds the one that it went to, so that no two threads write to one address.
Results masked_scatter_backward(GraphBuilder& b, const Arguments& a) {
  const NodeId grad = a.tensor("grad_output");
  const Shape sizes = a.integers("sizes");
  check_shape(sizes);
  if (element_count(b.shape(grad)) == 0) return b.full(b.dtype(grad), sizes, false);
  const NodeId mask = flattened(b, b.expand(a.tensor("mask"), b.shape(grad)));
  const std::int64_t length = b.shape(mask)[0];
  const NodeId counts = b.scan(Reduction::Sum, mask, 0, DType::I64);
  const Term place(b, sorted_position(b, counts, b.iota(DType::I64, element_count(sizes)), true));
  const NodeId inside = place.apply(Pointwise::Minimum, length - 1).node();
  const NodeId found = take(b, flattened(b, grad), 0, inside);
  return b.reshape((place < length).where(found, false).node(), sizes);
}

Results embedding_backward(GraphBuilder& b, const Arguments& a) {
  if (a.flag("sparse")) throw Unsupported();
  Term grad(b, a.tensor("grad_output"));
  const DType dtype = float_type(b, grad.node());
  const NodeId index = a.tensor("indices");
  const int last = static_cast<int>(b.rank(index));
  if (b.rank(grad.node()) != b.rank(index) + 1)
    throw UserError("the gradient needs one axis more than the indices");
  const std::int64_t rows = a.integer("num_weights");
  if (a.flag("scale_grad_by_freq")) {
    const NodeId none = b.full(DType::I32, {rows}, false);
    const NodeId counts = put(b, none, 0, index, b.full(DType::I32, {}, true), {Reduction::Sum});
    const NodeId frequencies = b.unsqueeze(take(b, counts, 0, index), last);
    grad = wide(b, grad.node()) / frequencies;
  }
  if (a.integer("padding_idx", -1) >= 0) {
    grad = Term(b, b.unsqueeze(index, last)).apply(Pointwise::Eq, a.integer("padding_idx")).where(0.0, grad);
  }
  const NodeId zeros = b.full(b.dtype(grad.node()), {rows, b.shape(grad.node()).back()}, 0.0);
  return b.cast(put(b, zeros, 0, index, grad.node(), {Reduction::Sum}), dtype);
}

}  // namespace

const OpRows kScatterRows{
    {"scatter.src scatter.reduce scatter.default scatter_reduce", "self dim index src reduce include_self",
     scatter<false>},
    {"scatter.value scatter.value_reduce", "self dim index value reduce", scatter<false>},
    {"scatter_add", "self dim index src", scatter<true>},
    {"index_add", "self dim index source alpha", put_along_axis<true>},
    {"index_copy index_reduce", "self dim index source reduce include_self", put_along_axis<false>},
    {"index_fill", "self dim index value", put_along_axis<false>},
    {"index_put _unsafe_index_put _index_put_impl prims::_unsafe_index_put",
     "self indices values accumulate unsafe", index_put},
    {"_unsafe_masked_index_put_accumulate", "self mask indices values", masked_index_put},
    {"put", "self index source accumulate", put_flat},
    {"masked_scatter", "self mask source", masked_scatter},
    {"masked_scatter_backward", "grad_output mask sizes", masked_scatter_backward},
    {"embedding_dense_backward embedding_backward",
     "grad_output indices num_weights padding_idx scale_grad_by_freq sparse", embedding_backward},
};

}  // namespace fusescope::aten
