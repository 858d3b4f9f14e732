// GraphBuilder: names, elementwise ops and reductions.

#include "engine/graph/builder.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "engine/support/error.h"
#include "engine/support/limits.h"

namespace fusescope {
namespace {

Scalar literal_of(const Operand& number, DType dtype) {
  ensure(!std::holds_alternative<NodeId>(number), "a tensor was given as a literal");
  if (const double* real = std::get_if<double>(&number)) {
    if (is_float(dtype)) return *real;
    if (dtype == DType::Bool) return std::int64_t{*real != 0};
    if (!(std::fabs(*real) < 0x1p63))
      throw UserError(fmt::format("{} does not fit {}", *real, name_of(dtype)));
    return static_cast<std::int64_t>(*real);
  }
  const bool* truth = std::get_if<bool>(&number);
  const std::int64_t whole = truth ? std::int64_t{*truth} : std::get<std::int64_t>(number);
  if (is_float(dtype)) return static_cast<double>(whole);
  return dtype == DType::Bool ? std::int64_t{whole != 0} : whole;
}

DType operand_type_of(const Graph& graph, const PointwiseInfo& info, const std::vector<Operand>& operands) {
  if (info.rule == TypeRule::Logical) return DType::Bool;
  if (info.rule == TypeRule::Select) {
    const NodeId* condition = std::get_if<NodeId>(operands.data());
    if (!condition || graph[*condition].type.dtype != DType::Bool) {
      throw UserError("the condition must be a b8 tensor");
    }
    return promoted_type(graph, {operands[1], operands[2]});
  }
  const DType promoted = promoted_type(graph, operands);
  if (info.rule == TypeRule::Float && !is_float(promoted)) return DType::F32;
  const bool negates = info.id == Pointwise::Sub || info.id == Pointwise::Neg;
  if ((info.rule == TypeRule::Integer && is_float(promoted)) || (negates && promoted == DType::Bool)) {
    throw UserError(fmt::format("{} is not defined for {}", info.name, name_of(promoted)));
  }
  return promoted;
}

}  // namespace

NodeId GraphBuilder::add(Node node) {
  limits::kNodes.check(graph_.nodes.size() + 1);
  node.call = call_;
  const NodeId id = graph_.nodes.add(std::move(node));
  claimed_.add(false);
  ensure(call_.has_value(), "a node was made outside any call");
  const Op op = graph_[id].op;
  graph_.nodes[id].name =
      helper_name(graph_.calls[*call_].name, op == Op::Opaque ? "opaque" : op_label(graph_, id));
  return id;
}

std::string GraphBuilder::helper_name(std::string_view owner, std::string_view role) {
  const std::string name = fmt::format("{}#{}", owner, role);
  const int earlier = helpers_[name]++;
  return earlier == 0 ? name : fmt::format("{}_{}", name, earlier);
}

NodeId GraphBuilder::input(std::string name, TensorType type) {
  check_type(type);
  limits::kNodes.check(graph_.nodes.size() + 1);
  const NodeId id = graph_.nodes.add({.name = std::move(name), .op = Op::Input, .type = std::move(type)});
  claimed_.add(true);
  graph_.inputs.push_back(id);
  return id;
}

NodeId GraphBuilder::number_input(std::string name, DType dtype) {
  const NodeId id = input(std::move(name), contiguous(python_type(dtype), {}));
  graph_.nodes[id].is_number = true;
  return id;
}

CallId GraphBuilder::begin_call(Call call) {
  const CallId id = graph_.calls.add(std::move(call));
  call_ = id;
  return id;
}

void GraphBuilder::mark_foreach() {
  if (call_) graph_.calls[*call_].foreach = true;
}

NodeId GraphBuilder::claim(NodeId node) {
  if (claimed_[node] || graph_[node].call != call_) {
    node =
        add({.op = Op::Reshape, .inputs = {node}, .type = type(node), .is_number = graph_[node].is_number});
  }
  claimed_[node] = true;
  return node;
}

void GraphBuilder::rename(NodeId node, std::string name) { graph_.nodes[node].name = std::move(name); }

NodeId GraphBuilder::with_role(NodeId node, std::string_view role) {
  if (!claimed_[node] && call_ && graph_[node].call == call_) {
    rename(node, helper_name(graph_.calls[*call_].name, role));
  }
  return node;
}

void GraphBuilder::prefer_strides(NodeId node, const Shape& strides) {
  Node& chosen = graph_.nodes[node];
  if (chosen.op == Op::Input || chosen.op == Op::Matmul || chosen.op == Op::GroupedMatmul ||
      chosen.op == Op::Scan || is_collective(chosen.op))
    return;
  chosen.type.strides = strides;
  check_type(chosen.type);
  if (!is_view(chosen.op)) chosen.type = dense(chosen.type.dtype, chosen.type.shape, axis_order(chosen.type));
}

void GraphBuilder::note(std::string sentence) {
  if (std::ranges::count(graph_.notes, sentence) == 0) graph_.notes.push_back(std::move(sentence));
}

NodeId GraphBuilder::full(DType dtype, const Shape& shape, const Operand& number) {
  check_shape(shape);
  if (const NodeId* node = std::get_if<NodeId>(&number)) {
    const NodeId filled = copy(expand(cast(reshape(*node, {}), dtype), shape));
    graph_.nodes[filled].is_number = false;
    return filled;
  }
  return add({.op = Op::Full, .type = contiguous(dtype, shape), .literals = {literal_of(number, dtype)}});
}

NodeId GraphBuilder::iota(DType dtype, std::int64_t count, std::int64_t start, std::int64_t step) {
  check_shape({count});
  if (is_float(dtype) || dtype == DType::Bool) throw UserError("iota needs an integer type");
  std::int64_t last = 0;
  if (__builtin_mul_overflow(std::max<std::int64_t>(count - 1, 0), step, &last) ||
      __builtin_add_overflow(last, start, &last)) {
    throw UserError("the sequence overflows 64 bits");
  }
  return add({.op = Op::Iota, .type = contiguous(dtype, {count}), .start = start, .step = step});
}

NodeId GraphBuilder::number(NodeId x) {
  if (element_count(shape(x)) != 1)
    throw UserError(fmt::format("{} cannot become a number: that takes one element", to_string(type(x))));
  const NodeId value = copy(cast(reshape(x, {}), python_type(dtype(x))));
  graph_.nodes[value].is_number = true;
  return value;
}

NodeId GraphBuilder::pointwise(Pointwise op, const std::vector<Operand>& operands,
                               std::optional<DType> dtype) {
  const PointwiseInfo& info = info_of(op);
  ensure(info.rule != TypeRule::Cast && std::ssize(operands) == info.arity, "bad operands for {}", info.name);
  Node node{.op = Op::Pointwise,
            .pointwise = op,
            .operand_type = dtype ? *dtype : operand_type_of(graph_, info, operands)};
  if (op == Pointwise::BitwiseNot && node.operand_type == DType::Bool) node.pointwise = Pointwise::LogicalNot;
  node.is_number =
      !dtype && std::ranges::all_of(operands, [&](const Operand& one) { return is_number(graph_, one); });
  if (node.is_number) node.operand_type = python_type(node.operand_type);
  const bool compares = info.rule == TypeRule::Compare;
  // PyTorch does arithmetic with a number in f32, but compares with it in the tensor's own type.
  const bool rounds_numbers = compares && is_half(node.operand_type);
  Shape shape;
  for (const Operand& operand : operands) {
    if (const NodeId* tensor = std::get_if<NodeId>(&operand)) {
      shape = broadcast_shapes(shape, graph_[*tensor].type.shape);
      node.inputs.push_back(rounds_numbers && graph_[*tensor].is_number ? cast(*tensor, node.operand_type)
                                                                        : *tensor);
      node.literals.emplace_back();
      continue;
    }
    Scalar literal = literal_of(operand, node.operand_type);
    if (rounds_numbers) literal = round_to_half(std::get<double>(literal), node.operand_type);
    node.literals.emplace_back(literal);
  }
  if (node.inputs.empty()) {  // every Pointwise node reads one
    node.inputs.push_back(full(node.operand_type, {}, operands.back()));
    node.literals.back().reset();
  }
  check_shape(shape);
  node.type =
      dense(compares ? DType::Bool : node.operand_type, shape, propagated_order(graph_, node.inputs, shape));
  return add(std::move(node));
}

NodeId GraphBuilder::convert(Pointwise op, NodeId x, DType dtype) {
  const TensorType from = type(x);
  if (from.dtype == dtype) return x;
  return add({.op = Op::Pointwise,
              .inputs = {x},
              .type = dense(dtype, from.shape, axis_order(from)),
              .pointwise = op,
              .operand_type = from.dtype,
              .literals = {std::nullopt}});
}

NodeId GraphBuilder::bit_cast(NodeId x, DType dtype) {
  const DType from = this->dtype(x);
  ensure(size_of(from) == size_of(dtype) && from != DType::Bool && dtype != DType::Bool,
         "the bits of {} do not make {}", name_of(from), name_of(dtype));
  return convert(Pointwise::BitCast, x, dtype);
}

NodeId GraphBuilder::reduce(Reduction reduction, NodeId x, std::vector<int> axes, bool keep_axes,
                            DType result) {
  if (reduction == Reduction::Mean && !is_float(result)) {
    throw UserError(fmt::format("mean is not defined for {}", name_of(result)));
  }
  if (axes.empty()) return dtype(x) == result ? copy(x) : cast(x, result);
  std::ranges::sort(axes);
  Shape kept = shape(x);
  for (const int axis : axes) check_axis(kept, axis);
  for (const int axis : std::views::reverse(axes)) {
    if (kept[axis] == 0 && (reduction == Reduction::Max || reduction == Reduction::Min)) {
      throw UserError(fmt::format("{} over axis {} of {} has no value: the axis is empty", name_of(reduction),
                                  axis, to_string(shape(x))));
    }
    kept[axis] = 1;
    if (!keep_axes) kept.erase(kept.begin() + axis);
  }
  return add({.op = Op::Reduce,
              .inputs = {x},
              .type = contiguous(result, kept),
              .reduction = reduction,
              .axes = std::move(axes)});
}

NodeId GraphBuilder::list_reduce(Reduction reduction, Pointwise each, const std::vector<NodeId>& tensors) {
  DType result = DType::F32;
  std::vector<NodeId> operands;
  for (const NodeId tensor : tensors) {
    operands.push_back(dense_operand(tensor));
    if (dtype(tensor) == DType::F64) result = DType::F64;
    if (reduction == Reduction::Max && element_count(graph_[tensor].type) == 0) {
      throw UserError(fmt::format("'{}' is empty, so it has no maximum", graph_[tensor].name));
    }
  }
  return add({.op = Op::ListReduce,
              .inputs = std::move(operands),
              .type = contiguous(result, {std::ssize(tensors)}),
              .pointwise = each,
              .operand_type = result,
              .reduction = reduction});
}

NodeId GraphBuilder::opaque(std::vector<NodeId> operands, const std::optional<TensorType>& type) {
  const NodeId node =
      add({.op = Op::Opaque, .inputs = std::move(operands), .type = contiguous(DType::F32, {0})});
  if (type) {
    graph_.nodes[node].type = *type;
    prefer_strides(node, type->strides);
  }
  return node;
}

NodeId GraphBuilder::opaque_write(NodeId call, NodeId operand) {
  const auto is_operand = [&](NodeId input) { return base_of(graph_, input) == operand; };
  if (std::ranges::none_of(graph_[call].inputs, is_operand)) graph_.nodes[call].inputs.push_back(operand);
  return add({.op = Op::OpaqueItem, .inputs = {call}, .type = type(operand), .overwrites = operand});
}

NodeId GraphBuilder::opaque_item(NodeId tuple, const TensorType& type) {
  const NodeId node = add({.op = Op::OpaqueItem, .inputs = {tuple}, .type = type});
  prefer_strides(node, type.strides);
  return node;
}

}  // namespace fusescope
