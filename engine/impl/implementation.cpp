#include "engine/impl/implementation.h"

#include "engine/graph/layout.h"
#include "engine/impl/implementations.h"

namespace fusescope {
namespace {

std::vector<Task::Load> loads_in(const std::vector<Body>& bodies) {
  std::vector<Task::Load> loads;
  for (std::size_t body = 0; body < bodies.size(); ++body) {
    for (const ValueId id : live_values(bodies[body])) {
      const Value& value = bodies[body].values[id];
      if (value.kind == ValueKind::Load) loads.push_back({value.slot, body, id});
    }
  }
  std::ranges::sort(loads);
  return loads;
}

}  // namespace

const Setting* Knobs::find(NodeId node, Knob knob) const {
  const auto found = of_nodes.find({knob, node});
  return found != of_nodes.end() ? found->second : nullptr;
}

const Implementation* implementation_of(const Dataflow& flow, const Region& region) {
  for (const auto get : kImplementations) {
    if (get().accepts(flow, region)) return &get();
  }
  return nullptr;
}

std::optional<Epilogue> epilogue_at(const Dataflow& flow, NodeId node) {
  for (const auto get : kImplementations) {
    if (const std::optional<Epilogue> epilogue = get().epilogue_at(flow, node)) return epilogue;
  }
  return std::nullopt;
}

TasksOrRefusal implement(const Implementation& implementation, const Problem& problem) {
  TasksOrRefusal answer = implementation.make_tasks(problem);
  if (auto* tasks = std::get_if<std::vector<Task>>(&answer)) {
    for (Task& task : *tasks) {
      if (task.implementation == nullptr) task.implementation = &implementation;
      task.loads = loads_in(task.bodies);
    }
  }
  return answer;
}

Task call_task(const Graph& graph, const Region& region, std::vector<NodeId> calls) {
  Task task{.name = graph[calls[0]].name, .nodes = region.nodes, .calls = std::move(calls)};
  for (const NodeId leaf : region.leaves) task.reads.push_back({leaf});
  for (const NodeId result : region.stored) {
    if (element_count(graph[result].type) > 0) task.writes.push_back({result});
  }
  return task;
}

Task one_op_task(const Graph& graph, const Region& region, const std::optional<TensorType>& scratch) {
  Task task = call_task(graph, region, region.stored);
  task.name = kernel_name(graph, task);
  if (scratch) {
    task.writes.push_back({task.calls[0], Part::Partial});
    task.scratch[task.writes.back()] = *scratch;
  }
  return task;
}

TensorRef window_on(const Graph& graph, NodeId node, BufferId buffer) {
  if (element_count(graph[node].type) == 0) return {buffer, 0, graph[node].type};
  const std::optional<StridedView> view = strided_view(graph, node);
  ensure(view.has_value(), "no strides describe '{}'", graph[node].name);
  return {buffer, view->offset, view->type};
}

}  // namespace fusescope
