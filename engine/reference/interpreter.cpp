#include "engine/reference/interpreter.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "engine/graph/groups.h"
#include "engine/reference/convolution.h"
#include "engine/reference/grouped_matmul.h"
#include "engine/reference/operations.h"
#include "engine/reference/ranges.h"
#include "engine/reference/sorting.h"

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

class Interpreter {
 public:
  Interpreter(ReferenceMachine& machine, const Graph& graph, const std::optional<Ranks>& ranks)
      : machine_(machine), graph_(graph), ranks_(ranks) {}

  std::vector<Value> run(const std::vector<NodeId>& targets, const KnownValues& known) {
    find_needed(targets, known);
    std::vector<NodeId> computed;
    for (const auto& [id, slot] : slots_) {  // in graph order
      if (!slot.value) computed.push_back(id);
    }
    adds_bias_ = targets.size() == 1 && is_half_sum(graph_[targets[0]]);
    exact_divisions_ = exact_divisions(graph_, computed);
    for (const NodeId id : computed) {
      const std::vector<Value> in = take(graph_[id].inputs);
      refine_equality(machine_, graph_, computed, graph_[id], in,
                      slots_.at(id).value.emplace(compute(id, in)));
    }
    return take(targets);
  }

 private:
  struct Slot {
    int uses = 0;
    std::optional<Value> value;
  };

  void find_needed(std::vector<NodeId> pending, const KnownValues& known) {
    while (!pending.empty()) {
      const NodeId id = pending.back();
      pending.pop_back();
      Slot& slot = slots_[id];
      if (slot.uses++ > 0) continue;
      const Node& node = graph_[id];
      slot.value = known(id);
      if (slot.value) continue;
      const bool opaque = node.op == Op::Opaque || node.op == Op::OpaqueItem;
      if (element_count(node.type) == 0) {
        slot.value = allocate(machine_, node.type.dtype, node.type.shape, false);
      } else if (opaque || (is_collective(node.op) && !ranks_)) {
        slot.value = unknown(machine_, node.type.dtype, node.type.shape);
      } else {
        pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
      }
    }
  }

  std::vector<Value> take(const std::vector<NodeId>& ids) {
    std::vector<Value> values;
    for (const NodeId id : ids) {
      Slot& slot = slots_.at(id);
      values.push_back(slot.value.value());
      if (--slot.uses == 0) slot.value.reset();
    }
    return values;
  }

  Value compute(NodeId id, const std::vector<Value>& in) {
    const Node& node = graph_[id];
    const TensorType& type = node.type;
    switch (node.op) {
      case Op::Full: return full(machine_, type.dtype, type.shape, node.literals.at(0).value());
      case Op::Iota: return iota(machine_, type.dtype, type.shape[0], node.start, node.step);
      case Op::Pointwise: return map(id, in);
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
      case Op::Scatter: return scattered(node, in);
      case Op::Matmul: return matmul(machine_, in[0], in[1], adds_bias_ ? in[0].type.dtype : type.dtype);
      case Op::Convolution: return convolved(machine_, node, in);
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

  Value map(NodeId id, const std::vector<Value>& in) {
    const Node& node = graph_[id];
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

  Value reshaped(const Value& x, const Shape& shape) {
    if (std::optional<Value> view = reshaped_in_place(x, shape)) return *view;
    return {packed(machine_, x, x.bounded).first, contiguous(x.type.dtype, shape), x.bounded};
  }

  static Value flipped(Value x, const std::vector<int>& axes) {
    for (const int axis : axes) x = sliced(x, axis, x.type.shape[axis] - 1, x.type.shape[axis], -1);
    return x;
  }

  Value concatenated(const TensorType& type, int axis, const std::vector<Value>& parts) {
    Value result = allocate(machine_, type.dtype, type.shape, any_bounded(parts));
    std::int64_t start = 0;
    for (const Value& part : parts) {
      copy(machine_, sliced(result, axis, start, part.type.shape[axis]), part);
      start += part.type.shape[axis];
    }
    return result;
  }

  Value slice_scattered(const Node& node, const std::vector<Value>& in) {
    const int axis = node.axes[0];
    Value result = packed(machine_, in[0], any_bounded(in));
    copy(machine_, sliced(result, axis, node.start, in[1].type.shape[axis], node.step), in[1]);
    return result;
  }

  Value scattered(const Node& node, const std::vector<Value>& in) {
    const std::optional<Reduction> reduction = node.replaces ? std::nullopt : std::optional(node.reduction);
    return checked(node, scatter(machine_, reduction, in[0], node.axes[0], in[1], in[2]), node.type);
  }

  Value checked(const Node& node, const Indexed& made, const TensorType& indexed) const {
    const auto& [value, bad_index] = made;
    if (!bad_index) return value;
    const Call* call = node.call ? &graph_.calls[*node.call] : nullptr;
    throw IndexError(
        graph_.file, call != nullptr ? call->line : 1,
        fmt::format(
            "'{}' gets the index {} for an axis of size {}; give inputs that keep it in range with --data",
            call != nullptr ? call->name : node.name, *bad_index, indexed.shape[node.axes[0]]));
  }

  Value reduced(const Node& node, const Value& x, const std::vector<int>& axes, const Shape& shape,
                DType accumulator) {
    const DType dtype = node.type.dtype;
    Value result = allocate(machine_, dtype, shape, x.bounded || is_float(x.type.dtype) || is_float(dtype));
    reduce(machine_, result, node.reduction, x, axes, accumulator);
    return result;
  }

  Value list_reduced(const Node& node, const std::vector<Value>& members) {
    const DType dtype = node.type.dtype;
    Value result = allocate(machine_, dtype, node.type.shape, true);
    for (std::int64_t i = 0; i < std::ssize(members); ++i) {
      const Shape& shape = members[i].type.shape;
      std::vector<int> axes(shape.size());
      std::iota(axes.begin(), axes.end(), 0);
      const Value terms = pointwise(machine_, node.pointwise, dtype, {members[i]}, dtype, shape);
      reduce(machine_, sliced(result, 0, i, 1), node.reduction, terms, axes, dtype);
    }
    return result;
  }

  GroupLayout group_of(const Node& node) const {
    return lay_out_groups(graph_, ranks_.value().count).at(node.group);
  }

  /// The x of each rank in this one's group, along a new first axis.
  Value from_group(const Node& node, const Value& x) {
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
  Value all_reduced(const Node& node, const Value& x) {
    return reduced(node, from_group(node, x), {0}, x.type.shape, node.type.dtype);
  }

  Value all_gathered(const Node& node, const Value& x) {
    const std::int64_t count = element_count(x.type);
    const Value all = reshaped(from_group(node, x), {group_of(node).size, count});
    return reshaped(broadcast(all, {element_count(node.type) / count, count}), node.type.shape);
  }

  Value reduce_scattered(const Node& node, const Value& x) {
    const std::int64_t rows = node.type.shape[0];
    return sliced(all_reduced(node, x), 0, group_of(node).position_of(ranks_.value().rank) * rows, rows);
  }

  Value exchanged(const Node& node, const Value& x) {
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

  ReferenceMachine& machine_;
  const Graph& graph_;
  const std::optional<Ranks>& ranks_;
  std::map<NodeId, Slot> slots_;
  std::set<NodeId> exact_divisions_;
  /// For some sizes cuBLASLt rounds a product to 16 bits before it adds the bias, as it does for PyTorch.
  bool adds_bias_ = false;
};

}  // namespace

std::vector<Value> interpret(ReferenceMachine& machine, const Graph& graph,
                             const std::vector<NodeId>& targets, const KnownValues& known,
                             const std::optional<Ranks>& ranks) {
  return Interpreter(machine, graph, ranks).run(targets, known);
}

}  // namespace fusescope::reference
