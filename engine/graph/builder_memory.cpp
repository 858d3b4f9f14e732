// GraphBuilder: what has to lie in memory in a given layout. That is the operands of fusion barriers, updated
// inputs and outputs. No schedule changes it, so the copies are made here, where they get stable names.

#include <algorithm>
#include <map>

#include "engine/graph/builder.h"
#include "engine/graph/layout.h"
#include "engine/graph/write_marking.h"
#include "engine/support/error.h"

namespace fusescope {
namespace {

// Whether the matrices of `x` lie column by column, looking through reshapes that only merge batch axes.
bool lies_by_columns(const Graph& graph, NodeId x) {
  const Shape& shape = graph[x].type.shape;
  while (graph[x].op == Op::Reshape) {
    const Shape& from = graph[graph[x].inputs[0]].type.shape;
    if (from.size() < 2 || !std::equal(shape.end() - 2, shape.end(), from.end() - 2)) break;
    x = graph[x].inputs[0];
  }
  const TensorType& type = graph[x].type;
  return axis_order(type).back() == std::ssize(type.shape) - 2;
}

}  // namespace

NodeId GraphBuilder::row_major(NodeId x) {
  const std::optional<StridedView> window = strided_view(graph_, x);
  if (window && is_row_major(window->type)) return x;
  const NodeId copied = with_role(copy(x), "dense");
  graph_.nodes[copied].type = contiguous(dtype(x), shape(x));
  return copied;
}

// For a kernel that goes through x as one run of memory, in any axis order.
NodeId GraphBuilder::dense_operand(NodeId x) {
  const std::optional<StridedView> window = strided_view(graph_, x);
  return window && is_dense(window->type) ? x : with_role(copy(x), "dense");
}

NodeId GraphBuilder::strided_operand(NodeId x) {
  return strided_view(graph_, x) ? x : with_role(copy(x), "dense");
}

NodeId GraphBuilder::scan(Reduction reduction, NodeId x, int axis, DType result) {
  ensure(reduction != Reduction::Mean, "there is no running mean");
  if (rank(x) > 0) check_axis(shape(x), axis);
  if (rank(x) == 0 || shape(x)[axis] == 1 || element_count(shape(x)) == 0) {
    return dtype(x) == result ? copy(x) : cast(x, result);
  }
  x = dense_operand(x);
  return add({.op = Op::Scan,
              .inputs = {x},
              .type = dense(result, shape(x), axis_order(strided_view(graph_, x).value().type)),
              .reduction = reduction,
              .axes = {axis}});
}

NodeId GraphBuilder::scatter(Reduction reduction, NodeId base, int axis, NodeId index, NodeId values) {
  ensure(reduction != Reduction::Mean, "a scatter takes no mean");
  const DType given = dtype(base);
  const bool rounds = is_narrow_float(given) && (reduction == Reduction::Sum || reduction == Reduction::Prod);
  values = cast(values, given);
  return cast(add_scatter(*this, reduction, rounds ? widen(base) : base, axis, index, values), given);
}

NodeId GraphBuilder::matmul_operand(NodeId x, std::string_view role) {
  const std::optional<StridedView> window = strided_view(graph_, x);
  if (window && is_blas_matrix(window->type)) return x;
  // The library transposes for free, so the copy need not.
  std::vector<int> order = rank(x) == 2 ? std::vector{0, 1} : std::vector{0, 1, 2};
  if (lies_by_columns(graph_, x)) std::swap(order[order.size() - 2], order.back());
  const NodeId copied = with_role(copy(x), role);
  graph_.nodes[copied].type = dense(dtype(x), shape(x), order);
  return copied;
}

NodeId GraphBuilder::matmul(NodeId a, NodeId b, std::optional<DType> result) {
  const TensorType left = type(a);
  const TensorType right = type(b);
  const auto refuse = [&](std::string_view why) {
    return UserError(fmt::format("cannot multiply {} by {}: {}", to_string(left), to_string(right), why));
  };
  const std::size_t axes = left.shape.size();
  if (axes != right.shape.size() || axes < 2 || axes > 3) throw refuse("both need two axes, or both three");
  if (left.dtype != right.dtype || !is_float(left.dtype) || is_fp8(left.dtype))
    throw refuse("both need the same float type, of 16 bits or more");
  if (left.shape[axes - 1] != right.shape[axes - 2]) throw refuse("the inner sizes do not match");
  if (axes == 3 && left.shape[0] != right.shape[0]) throw refuse("the batch sizes do not match");
  const DType made = result.value_or(left.dtype);
  if (made != left.dtype && made != compute_type(left.dtype))
    throw refuse(fmt::format("the result cannot be {}", name_of(made)));

  Shape product = left.shape;
  product.back() = right.shape.back();
  check_shape(product);
  if (element_count(left) == 0 || element_count(right) == 0) return full(made, product, 0.0);
  return add({.op = Op::Matmul,
              .inputs = {matmul_operand(a, "lhs"), matmul_operand(b, "rhs")},
              .type = contiguous(made, product)});
}

void GraphBuilder::add_update(const FinalValue& change, bool value_is_read) {
  const TensorType layout = type(change.input);
  const Node value = graph_[change.value];
  // A copy_ becomes the Update itself, unless its readers were promised a layout other than the input's.
  const bool is_copy = value.op == Op::Pointwise && value.pointwise == Pointwise::Copy;
  const bool keeps_layout = is_dense(layout) && axis_order(layout) == axis_order(value.type);
  Node update{.op = Op::Update, .type = layout, .updates = change.input};
  if (is_copy && (keeps_layout || !value_is_read)) {
    update.name = value.name;
    update.inputs = value.inputs;
    update.call = value.call;
    graph_.nodes[change.value] = std::move(update);
    return;
  }
  call_ = value.call;
  update.inputs = {change.value};
  with_role(add(std::move(update)), "update");
}

NodeId GraphBuilder::stored_output(NodeId output) {
  const Node view = graph_[output];
  ensure(view.call.has_value(), "the old value of '{}' is returned without a call that copies it", view.name);
  call_ = view.call;
  const NodeId stored = copy(output);
  rename(stored, view.name);
  rename(output, helper_name(view.name.substr(0, view.name.find('#')), "view"));
  return stored;
}

Graph GraphBuilder::finish(std::vector<std::optional<NodeId>> outputs,
                           const std::vector<FinalValue>& changed) && {
  const std::vector<FinalValue> updated = resolve_overwrites(outputs, changed);
  IdVector<NodeId, bool> is_read(graph_.nodes.size(), false);
  IdVector<NodeId, bool> is_changed(graph_.nodes.size(), false);
  for (const Node& node : graph_.nodes) {
    for (const NodeId operand : node.inputs) is_read[operand] = true;
  }
  for (const FinalValue& change : updated) is_changed[change.input] = true;

  std::map<NodeId, NodeId> copies;
  for (std::optional<NodeId>& output : outputs) {
    if (!output) continue;
    is_read[*output] = true;
    const std::optional<StridedView> window = strided_view(graph_, *output);
    // An empty view must not make its base a result.
    const bool is_empty_view = is_view(graph_[*output].op) && element_count(graph_[*output].type) == 0;
    if (window && !is_changed[first_overwritten(graph_, window->base)] && !is_empty_view) continue;
    if (!copies.contains(*output)) copies[*output] = stored_output(*output);
    output = copies[*output];
  }
  for (const FinalValue& change : updated) add_update(change, is_read[change.value]);
  graph_.outputs = std::move(outputs);
  mark_partial_writes(graph_);
  return std::move(graph_);
}

}  // namespace fusescope
