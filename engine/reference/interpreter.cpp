#include "engine/reference/interpreter.h"

#include <set>

#include "engine/reference/node_computer.h"
#include "engine/reference/operations.h"
#include "engine/reference/parts.h"

namespace fusescope::reference {

std::vector<Part> whole_parts(const Graph& graph, const std::vector<NodeId>& nodes) {
  std::vector<Part> parts;
  parts.reserve(nodes.size());
  for (const NodeId id : nodes) parts.push_back({id, whole_box(graph[id].type.shape)});
  return parts;
}

Interpreter::Interpreter(ReferenceMachine& machine, const Graph& graph, const std::vector<NodeId>& targets,
                         const KnownValues& known, const std::optional<Ranks>& ranks, double scratch_bytes)
    : machine_(machine), graph_(graph) {
  const std::vector<NodeId> computed = find_known(targets, known, ranks.has_value());
  computer_ = std::make_unique<NodeComputer>(machine, graph, targets, computed, ranks, scratch_bytes);
  hold_free_views(computed);
}

Interpreter::~Interpreter() = default;

/// Holds the known values, and returns the nodes between those and `pending`, in order.
std::vector<NodeId> Interpreter::find_known(std::vector<NodeId> pending, const KnownValues& known,
                                            bool has_ranks) {
  std::set<NodeId> computed;
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    const Node& node = graph_[id];
    if (held_.contains(id) || computed.contains(id) || element_count(node.type) == 0) continue;
    std::optional<Value> value = known(id);
    const bool opaque = node.op == Op::Opaque || node.op == Op::OpaqueItem;
    if (!value && (opaque || (is_collective(node.op) && !has_ranks)))
      value = unknown(machine_, node.type.dtype, node.type.shape);
    if (value) {
      hold({id, whole_box(node.type.shape)}, *value);
    } else {
      computed.insert(id);
      pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
    }
  }
  return {computed.begin(), computed.end()};
}

/// A constant or a view of a known value takes no memory, so there is no reason to cut it.
void Interpreter::hold_free_views(const std::vector<NodeId>& computed) {
  for (const NodeId id : computed) {
    const Node& node = graph_[id];
    std::vector<Value> in;
    if (node.op != Op::Full) {
      const auto operand = is_view(node.op) ? held_.find(node.inputs[0]) : held_.end();
      if (operand == held_.end()) continue;
      in.push_back(operand->second.second);
      if (node.op == Op::Reshape && !reshaped_in_place(in[0], node.type.shape)) continue;
    }
    const Box box = whole_box(node.type.shape);
    hold({id, box}, computer_->part(id, box, in));
  }
}

/// Works back from `wanted`, so that a node's box holds what all of its users need.
Interpreter::Slots Interpreter::slots_for(const std::vector<Part>& wanted) const {
  Slots slots;
  const auto ask = [&](NodeId id, const Box& box) {
    if (box.is_empty()) return;
    Slot& slot = slots[id];
    slot.box = slot.uses++ == 0 ? box : hull(slot.box, box);
  };
  for (const Part& part : wanted) ask(part.node, part.box);
  for (auto next = slots.end(); next != slots.begin();) {
    auto& [id, slot] = *--next;
    if (const auto held = held_.find(id); held != held_.end() && contains(held->second.first, slot.box)) {
      slot = {held->second.first, slot.uses, held->second.second};
      continue;
    }
    const Node& node = graph_[id];
    slot.box = computer_->computable(id, slot.box);
    const std::vector<Box> boxes = operand_boxes(graph_, node, slot.box);
    for (std::size_t i = 0; i < boxes.size(); ++i) ask(node.inputs[i], boxes[i]);
  }
  return slots;
}

std::vector<Part> Interpreter::work_for(const std::vector<Part>& wanted) const {
  std::vector<Part> work;
  for (const auto& [id, slot] : slots_for(wanted)) {
    if (!slot.value) work.push_back({id, slot.box});
  }
  return work;
}

Value Interpreter::take(Slots& slots, const Part& part) const {
  if (part.box.is_empty()) return allocate(machine_, graph_[part.node].type.dtype, part.box.size, false);
  Slot& slot = slots.at(part.node);
  Value value = part_of(slot.value.value(), slot.box, part.box);
  if (--slot.uses == 0) slot.value.reset();
  return value;
}

std::vector<Value> Interpreter::compute(const std::vector<Part>& wanted) {
  Slots slots = slots_for(wanted);
  for (auto& [id, slot] : slots) {
    if (slot.value) continue;
    const Node& node = graph_[id];
    const std::vector<Box> boxes = operand_boxes(graph_, node, slot.box);
    std::vector<Value> in;
    for (std::size_t i = 0; i < boxes.size(); ++i) in.push_back(take(slots, {node.inputs[i], boxes[i]}));
    slot.value = computer_->part(id, slot.box, in);
  }
  std::vector<Value> values;
  values.reserve(wanted.size());
  for (const Part& part : wanted) values.push_back(take(slots, part));
  return values;
}

std::vector<Value> interpret(ReferenceMachine& machine, const Graph& graph,
                             const std::vector<NodeId>& targets, const KnownValues& known,
                             const std::optional<Ranks>& ranks) {
  return Interpreter(machine, graph, targets, known, ranks).compute(whole_parts(graph, targets));
}

double bytes_to_compute(const Node& node, const Shape& size) {
  // A reduction keeps its partial results, and a scatter a list for each element. A reshape may be a copy.
  std::int64_t each = element_bytes(node.type.dtype, true);
  if (node.op == Op::Reduce || node.op == Op::Scatter || node.op == Op::Sort) each *= 4;
  if (node.op == Op::Reshape) each /= 4;
  const bool is_free =
      node.op == Op::Full || node.op == Op::Update || (is_view(node.op) && node.op != Op::Reshape);
  return is_free ? 0 : static_cast<double>(element_count(size)) * static_cast<double>(each);
}

}  // namespace fusescope::reference
