#include "engine/copies.h"

#include "engine/impl/generated.h"
#include "engine/impl/implementations.h"

namespace fusescope {
namespace {

std::shared_ptr<const Task> copy_task(const Implementation& how, const Dataflow& flow, const Target& target,
                                      const std::vector<NodeId>& nodes) {
  TasksOrRefusal copy = implement(how, {flow, {Region{.stored = nodes}}, {}, target});
  return std::make_shared<const Task>(std::move(std::get<std::vector<Task>>(copy)[0]));
}

Tasks with_base_copies(const Dataflow& flow, const Target& target, const Tasks& tasks,
                       const std::set<NodeId>& results) {
  if (results.empty()) return tasks;
  Tasks all;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    std::vector<Slot> reads = tasks[index].reads;
    for (const Slot slot : tasks[index].writes) {
      if (slot.part != Part::Value || !results.contains(slot.node)) continue;
      all.add(tasks.group(index), copy_task(base_copy(), flow, target, {slot.node}));
      reads.push_back({slot.node, Part::Start});
    }
    all.add(tasks.group(index), tasks.shared(index));
    if (reads == tasks[index].reads) continue;
    Task writer = tasks[index];
    writer.reads = std::move(reads);
    all.replace(all.size() - 1, std::move(writer));
  }
  return all;
}

}  // namespace

Tasks with_copies(const Dataflow& flow, const Decisions& decisions, const Target& target, const Tasks& tasks,
                  const Tasks* earlier) {
  const Routes routes = find_routes(flow, decisions, tasks);
  Tasks all = with_base_copies(flow, target, tasks, routes.from_copies);
  if (const std::vector<NodeId>& updates = routes.indirect_updates; !updates.empty()) {
    const auto last =
        earlier != nullptr && earlier->size() > 0 ? earlier->shared(earlier->size() - 1) : nullptr;
    const bool is_known = last && last->only_copies && last->nodes == updates;
    all.add(all.group(all.size() - 1) + 1, is_known ? last : copy_task(input_copy(), flow, target, updates));
  }
  return with_collective_copies(flow, decisions, std::move(all));
}

}  // namespace fusescope
