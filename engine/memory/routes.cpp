#include "engine/memory/routes.h"

#include "engine/memory/overwrite.h"

namespace fusescope {
namespace {

void store_twice(Task& producer, Slot original, Slot copy) {
  for (Body& body : producer.bodies) {
    const auto store = std::ranges::find(body.stores, original, &StoreOp::slot);
    if (store != body.stores.end()) body.stores.emplace_back(StoreOp(*store)).slot = copy;
  }
  producer.writes.push_back(copy);
}

/// Both are by task.
struct CollectiveCopies {
  std::map<int, std::vector<NodeId>> stored_for;
  std::map<int, std::set<NodeId>> read_by;
};

CollectiveCopies choose_copies(const Dataflow& flow, const Decisions& decisions, const Tasks& tasks) {
  std::vector<int> collectives;
  for (int index = 0; index < std::ssize(tasks); ++index) {
    if (tasks[index].communicates) collectives.push_back(index);
  }
  if (collectives.empty()) return {};
  const Graph& graph = flow.graph;
  const Lifetimes lifetimes = find_lifetimes(flow, decisions, tasks);
  const OverwriteRules rules(flow, tasks, lifetimes);
  CollectiveCopies copies;
  for (const int index : collectives) {
    for (const NodeId call : tasks[index].calls) {
      const NodeId operand = base_of(graph, graph[call].inputs[0]);
      const BufferId buffer = lifetimes.ids.at({operand});
      const int producer = lifetimes.buffers[buffer].first;
      const Setting* setting = decisions.find(call, Knob::Inplace);
      // Only a kernel that computes all of it can store twice, and a library may have added a bias itself.
      const bool can_copy = graph[call].op == Op::AllReduce && flow.is_fusable(operand) &&
                            graph[operand].write_steps == 0 && !tasks[producer].bodies.empty() &&
                            !decisions.is(call, Knob::Memory, Word::Global);
      const bool wants_copy = setting != nullptr
                                  ? setting->value() == graph[call].name + "#copy"
                                  : rules.why_not(lifetimes.ids.at({call}), buffer).has_value();
      if (!can_copy || !wants_copy) continue;
      copies.stored_for[producer].push_back(call);
      copies.read_by[index].insert(call);
    }
  }
  return copies;
}

class RouteFinder {
 public:
  RouteFinder(const Dataflow& flow, const Decisions& decisions, const Tasks& tasks)
      : flow_(flow),
        decisions_(decisions),
        lifetimes_(find_lifetimes(flow, decisions, tasks)),
        rules_(flow, tasks, lifetimes_) {}

  Routes run() && {
    for (const auto& [input, update] : flow_.update_of) {
      if (flow_.live[update] && !goes_straight(update, flow_.last_overwriter(input)))
        routes_.indirect_updates.push_back(update);
    }
    std::ranges::sort(routes_.indirect_updates);
    for (const auto& [result, write] : flow_.partial_writes) {
      if (in_inputs_.contains(result)) continue;
      const bool would_take_input = flow_.update_of.contains(first_overwritten(flow_.graph, write.base));
      if (would_take_input || !may_overwrite(result, write.base) || !taken_.insert(write.base).second)
        routes_.from_copies.insert(result);
    }
    return std::move(routes_);
  }

 private:
  bool may_overwrite(NodeId result, NodeId target) const {
    const bool wants_own =
        flow_.graph[result].op != Op::Update && decisions_.is(result, Knob::Reuse, Word::Off);
    const auto is_off = [&](NodeId node) { return decisions_.is(node, Knob::Inplace, Word::Off); };
    const auto write = flow_.partial_writes.find(result);
    if (write != flow_.partial_writes.end() && std::ranges::any_of(write->second.steps, is_off)) return false;
    return !wants_own && !is_off(result) &&
           !rules_.why_not(lifetimes_.ids.at({result}), lifetimes_.ids.at({target}));
  }

  // The partial writes that lead to an update all lie in its input, or none does.
  bool goes_straight(NodeId update, NodeId old_value) {
    const std::vector<PartialWrite> writes = writes_leading_to(flow_.graph, update);
    if (writes.empty()) return may_overwrite(update, old_value);
    const auto is_in_place = [&](const PartialWrite& write) {
      return may_overwrite(write.result, write.base);
    };
    if (writes.back().base != old_value || !std::ranges::all_of(writes, is_in_place)) return false;
    for (const PartialWrite& write : writes) {
      in_inputs_.insert(write.result);
      taken_.insert(write.base);
    }
    return true;
  }

  const Dataflow& flow_;
  const Decisions& decisions_;
  const Lifetimes lifetimes_;
  const OverwriteRules rules_;
  std::set<NodeId> in_inputs_;
  std::set<NodeId> taken_;  // bases that some result overwrites
  Routes routes_;
};

}  // namespace

Routes find_routes(const Dataflow& flow, const Decisions& decisions, const Tasks& tasks) {
  if (flow.update_of.empty() && flow.partial_writes.empty()) return {};
  return RouteFinder(flow, decisions, tasks).run();
}

Tasks with_collective_copies(const Dataflow& flow, const Decisions& decisions, Tasks tasks) {
  const Graph& graph = flow.graph;
  const CollectiveCopies copies = choose_copies(flow, decisions, tasks);
  for (const auto& [index, calls] : copies.stored_for) {
    Task producer = tasks[index];
    for (const NodeId call : calls)
      store_twice(producer, {base_of(graph, graph[call].inputs[0])}, {call, Part::Copy});
    tasks.replace(index, std::move(producer));
  }
  for (const auto& [index, calls] : copies.read_by) {
    Task collective = tasks[index];
    collective.reads = operands_of(graph, collective.calls, calls);
    tasks.replace(index, std::move(collective));
  }
  return tasks;
}

std::vector<Slot> operands_of(const Graph& graph, const std::vector<NodeId>& calls,
                              const std::set<NodeId>& copied) {
  std::vector<Slot> slots;
  for (const NodeId call : calls) {
    const Slot slot =
        copied.contains(call) ? Slot{call, Part::Copy} : Slot{base_of(graph, graph[call].inputs[0])};
    // No launch writes a tensor with no elements, as a rank's part of an all-to-all may be.
    if (graph[slot.node].op != Op::Input && element_count(graph[slot.node].type) == 0) continue;
    if (std::ranges::find(slots, slot) == slots.end()) slots.push_back(slot);
  }
  return slots;
}

}  // namespace fusescope
