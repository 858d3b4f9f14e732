#include "engine/lower/raw_bits.h"

#include <map>
#include <set>

namespace fusescope {
namespace {

bool applies(const Value& value, Pointwise op) { return value.kind == ValueKind::Apply && value.op == op; }

bool moves_argument(const Value& value) {
  return value.kind == ValueKind::Select || applies(value, Pointwise::Where) ||
         (applies(value, Pointwise::Copy) && !value.shared);
}

bool only_moves(const Node& node) {
  switch (node.op) {
    case Op::Pointwise: return node.pointwise == Pointwise::Copy || node.pointwise == Pointwise::Where;
    case Op::Scatter: return node.replaces;
    case Op::Update:
    case Op::Cat:
    case Op::SliceScatter:
    case Op::Gather:
    case Op::AllGather:
    case Op::AllToAll: return true;
    default: return is_view(node.op);
  }
}

class BitsMaker {
 public:
  BitsMaker(Body& body, DType dtype)
      : body_(body), dtype_(dtype), whole_(size_of(dtype) == 1 ? DType::U8 : DType::U16) {}

  ValueId bits_of(ValueId id) {
    if (const auto found = made_.find(id); found != made_.end()) return found->second;
    return made_[id] = add_value(body_, as_bits(id));
  }

 private:
  Value as_bits(ValueId id) {
    const Value value = body_.values[id];
    Value bits{.kind = value.kind, .node = value.node, .dtype = whole_, .operand_type = whole_};
    if (value.dtype == dtype_ && value.kind == ValueKind::Load) {
      bits.index = value.index;
      bits.slot = value.slot;
      bits.mask = value.mask;
      bits.as_bits = true;
    } else if (value.dtype == dtype_ && moves_argument(value)) {
      bits.op = value.op;
      bits.mask = value.mask;
      for (const ValueId argument : value.arguments) {
        const bool is_condition = applies(value, Pointwise::Where) && bits.arguments.empty();
        bits.arguments.push_back(is_condition ? argument : bits_of(argument));
      }
    } else {
      const bool undoes = value.dtype == dtype_ && applies(value, Pointwise::BitCast);
      bits.kind = ValueKind::Apply;
      bits.op = Pointwise::BitCast;
      bits.arguments = {undoes ? value.arguments[0] : id};
      bits.operand_type = undoes ? value.operand_type : dtype_;
    }
    return bits;
  }

  Body& body_;
  DType dtype_;
  DType whole_;
  std::map<ValueId, ValueId> made_;
};

}  // namespace

std::optional<ValueId> raw_bits(Body& body, ValueId id) {
  const Value& value = body.values[id];
  const bool is_moved =
      value.kind == ValueKind::Load || moves_argument(value) || applies(value, Pointwise::BitCast);
  if (!is_narrow_float(value.dtype) || !is_moved) return std::nullopt;
  return BitsMaker(body, value.dtype).bits_of(id);
}

bool comes_from_bits(const Graph& graph, NodeId last) {
  const DType dtype = graph[last].type.dtype;
  if (!is_narrow_float(dtype)) return false;
  std::set<NodeId> seen;
  for (std::vector<NodeId> pending{last}; !pending.empty();) {
    const NodeId next = pending.back();
    pending.pop_back();
    const Node& node = graph[next];
    if (node.type.dtype != dtype || !seen.insert(next).second) continue;
    if (node.op == Op::Pointwise && node.pointwise == Pointwise::BitCast) return true;
    if (only_moves(node)) pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
  }
  return false;
}

}  // namespace fusescope
