#include "engine/reference/node_computer.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "engine/reference/convolution.h"
#include "engine/reference/grouped_matmul.h"
#include "engine/reference/parts.h"
#include "engine/reference/ranges.h"
#include "engine/reference/scaled_matmul.h"
#include "engine/reference/sorting.h"
#include "engine/reference/split_sums.h"

namespace fusescope::reference {
namespace {

bool any_bounded(const std::vector<Value>& values) { return std::ranges::any_of(values, &Value::bounded); }

bool is_half_sum(const Node& node) {
  return node.op == Op::Pointwise && node.pointwise == Pointwise::Add && is_half(node.type.dtype);
}

bool jumps(const Node& node) {
  switch (node.pointwise) {
    case Pointwise::Floor:
    case Pointwise::Ceil:
    case Pointwise::Trunc:
    case Pointwise::Round:
    case Pointwise::FloorDiv:
    case Pointwise::TruncDiv:
    case Pointwise::Remainder:
    case Pointwise::Fmod: return true;
    default: return !is_float(node.type.dtype) || is_fp8(node.type.dtype);
  }
}

/// The divisions among `nodes` that must be IEEE: a floor, a comparison or a cast to an integer turns their
/// last bit into another result. Any other may be a few ulp off, as when a kernel multiplies by a reciprocal.
/// `nodes` are in graph order.
std::set<NodeId> exact_divisions(const Graph& graph, const std::vector<NodeId>& nodes) {
  std::set<NodeId> before_jump;
  std::set<NodeId> exact;
  for (const NodeId id : std::views::reverse(nodes)) {
    const Node& node = graph[id];
    const bool is_pointwise = node.op == Op::Pointwise;
    if (is_pointwise && node.pointwise == Pointwise::Cast && is_half(node.type.dtype)) continue;
    if (!before_jump.contains(id) && !(is_pointwise && jumps(node))) continue;
    if (is_pointwise && node.pointwise == Pointwise::Div) exact.insert(id);
    before_jump.insert(node.inputs.begin(), node.inputs.end());
  }
  return exact;
}

Value flipped(Value x, const std::vector<int>& axes) {
  for (const int axis : axes) x = sliced(x, axis, x.type.shape[axis] - 1, x.type.shape[axis], -1);
  return x;
}

}  // namespace

NodeComputer::NodeComputer(ReferenceMachine& machine, const Graph& graph, const std::vector<NodeId>& targets,
                           std::vector<NodeId> computed, std::optional<Ranks> ranks, double scratch_bytes)
    : machine_(machine),
      graph_(graph),
      computed_(std::move(computed)),
      ranks_(std::move(ranks)),
      scratch_bytes_(scratch_bytes),
      exact_divisions_(exact_divisions(graph, computed_)),
      attention_(graph, computed_),
      adds_bias_(targets.size() == 1 && is_half_sum(graph[targets[0]])) {}

Box NodeComputer::computable(NodeId id, const Box& box) const {
  const Node& node = graph_[id];
  Box wider = computable_box(graph_, node, box);
  if (const Node* extreme = extreme_tested_by(graph_, computed_, node)) {
    for (const int axis : extreme->axes) {
      wider.start[axis] = 0;
      wider.size[axis] = node.type.shape[axis];
    }
  }
  return wider;
}

Value NodeComputer::part(NodeId id, const Box& box, const std::vector<Value>& in) {
  const Node& node = graph_[id];
  if (node.op == Op::Reshape && box.size != node.type.shape) {
    const Shape& from = graph_[node.inputs[0]].type.shape;
    const Shape& to = node.type.shape;
    // Most parts are all of their operand's, and need no axes merged.
    if (element_count(in[0].type) == element_count(box.size)) return reshaped(in[0], box.size);
    return part_of_merged(reshaped(in[0], merged_shape(from, to, box)), from, to, box);
  }
  const Value result = compute(id, node_for_part(graph_, node, box), in);
  refine_equality(machine_, graph_, computed_, node, in, result);
  return attention_.rescaled.contains(id) ? allowing_rescaling(machine_, result) : result;
}

Value NodeComputer::compute(NodeId id, const Node& node, const std::vector<Value>& in) {
  const TensorType& type = node.type;
  switch (node.op) {
    case Op::Full: return full(machine_, type.dtype, type.shape, node.literals.at(0).value());
    case Op::Iota: return iota(machine_, type.dtype, type.shape[0], node.start, node.step);
    case Op::Pointwise: return map(id, node, in);
    case Op::Update:
    case Op::Wait: return in[0];
    case Op::Reshape: return reshaped(in[0], type.shape);
    case Op::Permute: return permuted(in[0], node.axes);
    case Op::Expand: return broadcast(in[0], type.shape);
    case Op::Slice: return sliced(in[0], node.axes[0], node.start, type.shape[node.axes[0]], node.step);
    case Op::Flip: return flipped(in[0], node.axes);
    case Op::Cat: return concatenated(type, node.axes[0], in);
    case Op::SliceScatter: return slice_scattered(node, in);
    case Op::Gather: return checked(node, gather(machine_, in[0], node.axes[0], in[1]), in[0].type);
    case Op::Reduce: return reduced(node, in[0], node.axes, type.shape, compute_type(type.dtype));
    case Op::ListReduce: return list_reduced(node, in);
    case Op::Scan: return scan(machine_, node.reduction, in[0], node.axes[0], type.dtype);
    case Op::Scatter: return scattered(node, graph_[id].type, in);
    case Op::Matmul:
      if (is_fp8(in[0].type.dtype)) return scaled_product(machine_, node, in, adds_bias_);
      if (attention_.products.contains(id)) return attention_product(machine_, graph_, node, in[0], in[1]);
      return matmul(machine_, in[0], in[1], adds_bias_ ? in[0].type.dtype : type.dtype);
    case Op::Convolution: {
      Value result = convolved(machine_, node, in);
      allow_rounded_parts(machine_, graph_, node, in, result, scratch_bytes_);
      return result;
    }
    case Op::Sort: return sorted_positions(machine_, node, in);
    case Op::GroupedMatmul: return grouped_product(machine_, node, in);
    case Op::AllReduce: return all_reduced(node, in[0]);
    case Op::AllGather: return all_gathered(node, in[0]);
    case Op::ReduceScatter: return reduce_scattered(node, in[0]);
    case Op::AllToAll: return exchanged(node, in[0]);
    case Op::Input:
    case Op::Opaque:
    case Op::OpaqueItem: break;
  }
  throw InternalError(fmt::format("the reference was given no value for '{}'", node.name));
}

Value NodeComputer::map(NodeId id, const Node& node, const std::vector<Value>& in) {
  if (attention_.unrounded.contains(id)) return in[0];
  const bool may_be_quick = node.pointwise == Pointwise::Div && !exact_divisions_.contains(id);
  std::vector<Argument> arguments;
  auto next = in.begin();
  for (const std::optional<Scalar>& literal : node.literals) {
    arguments.push_back(literal ? Argument(*literal) : Argument(*next++));
  }
  arguments.insert(arguments.end(), next, in.end());
  return pointwise(machine_, may_be_quick ? Pointwise::QuickDiv : node.pointwise, node.operand_type,
                   arguments, node.type.dtype, node.type.shape);
}

Value NodeComputer::reshaped(const Value& x, const Shape& shape) {
  if (std::optional<Value> view = reshaped_in_place(x, shape)) return *view;
  return {packed(machine_, x, x.bounded).first, contiguous(x.type.dtype, shape), x.bounded};
}

Value NodeComputer::concatenated(const TensorType& type, int axis, const std::vector<Value>& parts) {
  Value result = allocate(machine_, type.dtype, type.shape, any_bounded(parts));
  std::int64_t start = 0;
  for (const Value& part : parts) {
    copy(machine_, sliced(result, axis, start, part.type.shape[axis]), part);
    start += part.type.shape[axis];
  }
  return result;
}

Value NodeComputer::slice_scattered(const Node& node, const std::vector<Value>& in) {
  const int axis = node.axes[0];
  Value result = packed(machine_, in[0], any_bounded(in));
  copy(machine_, sliced(result, axis, node.start, in[1].type.shape[axis], node.step), in[1]);
  return result;
}

Value NodeComputer::scattered(const Node& node, const TensorType& whole, const std::vector<Value>& in) {
  const std::optional<Reduction> reduction = node.replaces ? std::nullopt : std::optional(node.reduction);
  const int axis = node.axes[0];
  return checked(node, scatter(machine_, reduction, in[0], axis, in[1], in[2], node.start, whole.shape[axis]),
                 whole);
}

Value NodeComputer::checked(const Node& node, const Indexed& made, const TensorType& indexed) const {
  const auto& [value, bad_index] = made;
  if (!bad_index) return value;
  const Call* call = node.call ? &graph_.calls[*node.call] : nullptr;
  throw IndexError(
      graph_.file, call != nullptr ? call->line : 1,
      fmt::format(
          "'{}' gets the index {} for an axis of size {}; give inputs that keep it in range with --data",
          call != nullptr ? call->name : node.name, *bad_index, indexed.shape[node.axes[0]]));
}

Value NodeComputer::reduced(const Node& node, const Value& x, const std::vector<int>& axes,
                            const Shape& shape, DType accumulator) {
  const DType dtype = node.type.dtype;
  Value result = allocate(machine_, dtype, shape, x.bounded || is_float(x.type.dtype) || is_float(dtype));
  reduce(machine_, result, node.reduction, x, axes, accumulator);
  return result;
}

Value NodeComputer::list_reduced(const Node& node, const std::vector<Value>& members) {
  const DType dtype = node.type.dtype;
  Value result = allocate(machine_, dtype, node.type.shape, true);
  const auto term_bytes = static_cast<double>(element_bytes(dtype, true));
  for (std::int64_t i = 0; i < std::ssize(members); ++i) {
    const Shape& shape = members[i].type.shape;
    std::vector<int> axes(shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    Reducer reducer(machine_, node.reduction, dtype);
    for (const Box& piece : pieces_of(whole_box(shape), scratch_bytes_ / term_bytes)) {
      reducer.add(pointwise(machine_, node.pointwise, dtype, {part_of(members[i], piece)}, dtype, piece.size),
                  axes);
    }
    reducer.finish(sliced(result, 0, i, 1), dtype);
  }
  return result;
}

GroupLayout NodeComputer::group_of(const Node& node) const {
  return lay_out_groups(graph_, ranks_.value().count).at(node.group);
}

/// The x of each rank in this one's group, along a new first axis.
Value NodeComputer::from_group(const Node& node, const Value& x) {
  const Ranks& ranks = ranks_.value();
  Shape shape = x.type.shape;
  shape.insert(shape.begin(), ranks.count);
  if (ranks.count == 1) return broadcast(x, shape);
  const Value own = packed(machine_, x, x.bounded);
  Value all = allocate(machine_, x.type.dtype, shape, x.bounded);
  ranks.gather(all.first.get(), own.first.get(),
               element_count(x.type) * element_bytes(x.type.dtype, x.bounded));
  const GroupLayout group = group_of(node);
  return sliced(all, 0, group.member(ranks.rank, 0), group.size, group.stride);
}

/// NCCL keeps partial results in the tensor's own type.
Value NodeComputer::all_reduced(const Node& node, const Value& x) {
  return reduced(node, from_group(node, x), {0}, x.type.shape, node.type.dtype);
}

Value NodeComputer::all_gathered(const Node& node, const Value& x) {
  const std::int64_t count = element_count(x.type);
  const Value all = reshaped(from_group(node, x), {group_of(node).size, count});
  return reshaped(broadcast(all, {element_count(node.type) / count, count}), node.type.shape);
}

Value NodeComputer::reduce_scattered(const Node& node, const Value& x) {
  const std::int64_t rows = node.type.shape[0];
  return sliced(all_reduced(node, x), 0, group_of(node).position_of(ranks_.value().rank) * rows, rows);
}

Value NodeComputer::exchanged(const Node& node, const Value& x) {
  const GroupLayout group = group_of(node);
  const std::vector<RowTransfer> transfers = all_to_all_transfers(graph_, node, group.size);
  const Value all = from_group(node, x);
  std::vector<Value> parts;
  for (const RowTransfer& transfer : transfers) {
    if (transfer.receiver != group.position_of(ranks_.value().rank)) continue;
    const Value sent = reshaped(sliced(all, 0, transfer.sender, 1), x.type.shape);
    parts.push_back(sliced(sent, 0, transfer.from_row, transfer.rows));
  }
  return concatenated(node.type, 0, parts);
}

}  // namespace fusescope::reference
