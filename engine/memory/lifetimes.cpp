#include "engine/memory/lifetimes.h"

#include "engine/graph/layout.h"

namespace fusescope {
namespace {

BufferRole role_of(const Dataflow& flow, const Decisions& decisions, NodeId id) {
  const Op op = flow.graph[id].op;
  if (op == Op::Input) return BufferRole::Input;
  if (op == Op::Update || flow.returned[id]) return BufferRole::Output;
  if (flow.graph[id].overwrites && !flow.overwriter_of.contains(id)) {
    const NodeId first = first_overwritten(flow.graph, id);
    if (flow.graph[first].op == Op::Input)
      return flow.update_of.contains(first) ? BufferRole::Intermediate : BufferRole::Output;
  }
  return decisions.is(id, Knob::Memory, Word::Global) ? BufferRole::Inspected : BufferRole::Intermediate;
}

Buffer describe(const Dataflow& flow, const Decisions& decisions, Slot slot) {
  const Node& node = flow.graph[slot.node];
  Buffer buffer{.name = node.name, .node = slot.node, .type = stored_type(node)};
  switch (slot.part) {
    case Part::Value:
      buffer.role = role_of(flow, decisions, slot.node);
      buffer.donated = node.op == Op::Input && decisions.is_donated(slot.node);
      break;
    case Part::Partial:
      buffer.name += "#partial";
      buffer.role = BufferRole::Scratch;
      break;
    case Part::Copy:
      buffer.name += "#copy";
      buffer.node = base_of(flow.graph, node.inputs[0]);
      buffer.type = stored_type(flow.graph[buffer.node]);
      break;
    case Part::Start:
      buffer.name += "#start";
      buffer.role = BufferRole::Scratch;
      break;
    case Part::Landed:
      buffer.name += "#landed";
      buffer.role = BufferRole::Output;
      break;
  }
  return buffer;
}

bool share_an_operand(const Graph& graph, const Task& a, const Task& b) {
  const auto operand = [&](NodeId call) { return base_of(graph, graph[call].inputs[0]); };
  return std::ranges::find_first_of(a.calls, b.calls, {}, operand, operand) != a.calls.end();
}

// Collectives share one communicator, so only those that queue on the same stream can be in flight together.
// A buffer serves one of them at a time. The copies into updated inputs join them all.
int first_to_wait(const Dataflow& flow, const Tasks& tasks, int collective) {
  const Graph& graph = flow.graph;
  const Task& started = tasks[collective];
  for (int next = collective + 1; next < std::ssize(tasks); ++next) {
    const Task& task = tasks[next];
    if (task.only_copies) return next;
    if (task.communicates && (!task.overlaps || share_an_operand(graph, started, task))) return next;
    if (std::ranges::find_first_of(task.reads, started.writes) != task.reads.end()) return next;
    const auto is_overwritten = [&](Slot slot) {
      const auto item = flow.overwriter_of.find(slot.node);
      return item != flow.overwriter_of.end() && graph[item->second].inputs[0] == task.calls[0];
    };
    if (!task.calls.empty() && std::ranges::any_of(started.reads, is_overwritten)) return next;
  }
  return static_cast<int>(tasks.size());
}

class LifetimeFinder {
 public:
  LifetimeFinder(const Dataflow& flow, const Decisions& decisions) : flow_(flow), decisions_(decisions) {}

  Lifetimes run(const Tasks& tasks) && {
    const Graph& graph = flow_.graph;
    for (const NodeId input : graph.inputs) add({input}, 0);
    for (int index = 0; index < std::ssize(tasks); ++index) visit(tasks, index);
    // No launch writes a tensor with no elements, but a call or the graph's caller may still be handed one.
    for (const NodeId id : graph.nodes.ids()) {
      if (flow_.elements[id] == 0 && flow_.pinned[id] && graph[id].op != Op::Input &&
          (graph[id].op != Op::Opaque || flow_.returned[id]))
        add({id}, 0);
    }
    for (Buffer& buffer : result_.buffers) {
      buffer.bytes = storage_bytes(buffer.type);
      const bool passes = buffer.role == BufferRole::Intermediate || buffer.role == BufferRole::Scratch;
      if (!passes && !buffer.donated) buffer.last = std::max(static_cast<int>(tasks.size()) - 1, 0);
    }
    return std::move(result_);
  }

 private:
  Buffer& add(Slot slot, int writer) {
    const BufferId id = result_.buffers.add(describe(flow_, decisions_, slot));
    result_.slots.add(slot);
    result_.last_reader.add(-1);
    result_.collective.add({});
    result_.ids[slot] = id;
    result_.buffers[id].first = result_.buffers[id].last = writer;
    return result_.buffers[id];
  }

  void visit(const Tasks& tasks, int index) {
    const Task& task = tasks[index];
    for (const Slot slot : task.writes) {
      Buffer& buffer = add(slot, index);
      if (slot.part == Part::Partial) buffer.type = task.scratch.at(slot);
      if (slot.part == Part::Landed)
        result_.buffers[result_.ids.at({slot.node})].role = BufferRole::Intermediate;
    }
    for (const Slot slot : task.reads) {
      const BufferId id = result_.ids.at(slot);
      result_.last_reader[id] = index;
      result_.buffers[id].last = std::max(result_.buffers[id].last, index);
    }
    if (!task.overlaps) {
      result_.joins_before.emplace_back();
      return;
    }
    const int join = first_to_wait(flow_, tasks, index);
    result_.joins_before.emplace_back(join);
    for (const std::vector<Slot>* slots : {&task.reads, &task.writes}) {
      for (const Slot slot : *slots) {
        result_.collective[result_.ids.at(slot)] = index;
        result_.buffers[result_.ids.at(slot)].last = join - 1;
      }
    }
  }

  const Dataflow& flow_;
  const Decisions& decisions_;
  Lifetimes result_;
};

}  // namespace

BufferId Lifetimes::final_buffer(NodeId node) const {
  const auto landed = ids.find({node, Part::Landed});
  return landed != ids.end() ? landed->second : ids.at({node});
}

Slot Lifetimes::operand_of(const Graph& graph, NodeId call) const {
  const Slot copy{call, Part::Copy};
  return ids.contains(copy) ? copy : Slot{base_of(graph, graph[call].inputs[0])};
}

Lifetimes find_lifetimes(const Dataflow& flow, const Decisions& decisions, const Tasks& tasks) {
  return LifetimeFinder(flow, decisions).run(tasks);
}

}  // namespace fusescope
