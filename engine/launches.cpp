#include "engine/launches.h"

#include <unordered_map>
#include <unordered_set>

#include "engine/graph/arithmetic.h"
#include "engine/impl/cost.h"
#include "engine/impl/matvec.h"
#include "engine/support/parallel.h"

namespace fusescope {
namespace {

std::vector<std::string> unique_names(const Tasks& tasks) {
  std::vector<std::string> names;
  std::unordered_set<std::string> taken;
  std::unordered_map<std::string, int> copies;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    const std::string stem =
        identifier(tasks[index].name.empty() ? names.back() + "_finish" : tasks[index].name);
    std::string name = stem;
    while (!taken.insert(name).second) name = identifier(fmt::format("{}_{}", stem, ++copies[stem]));
    names.push_back(std::move(name));
  }
  return names;
}

/// A matvec kernel is about as short as the gaps around it, and can fetch weights before its rows exist. So
/// it starts early, as do the short launches that lead up to it.
std::vector<bool> early_starts(const Plan& plan) {
  constexpr double kShortUs = 20;
  std::vector<bool> early(plan.tasks.size(), false);
  if (plan.target.architecture < 90) return early;
  for (std::size_t index = early.size(); index-- > 0;) {
    const Task& task = plan.tasks[index];
    early[index] = task.implementation == &generated_matvec() ||
                   (index + 1 < early.size() && early[index + 1] &&
                    task.implementation->cost(plan.flow.graph, task, plan.target).estimate_us < kShortUs);
  }
  return early;
}

LaunchContext context_of(const Plan& plan, int index, std::string name) {
  const Lifetimes& lifetimes = plan.lifetimes;
  LaunchContext context{std::move(name), plan.backwards[index], plan.overwrites.syncs_before_stores[index]};
  context.target = plan.target;
  for (const Slot slot : plan.tasks[index].writes) {
    const std::optional<BufferId> target = plan.overwrites.target_of[lifetimes.ids.at(slot)];
    if (target && lifetimes.last_reader[*target] == index)
      context.overwrites[slot] = lifetimes.slots[*target];
  }
  return context;
}

std::string default_impl(const LaunchFacts& facts) {
  if (facts.communicates) return "nccl";
  return facts.library.empty() ? "generated" : "cublas";
}

/// A split reduction's terms count in its first launch alone.
double counted_flops(const Graph& graph, const Task& task) {
  if (task.stages) return 0;
  std::vector<NodeId> nodes = task.nodes;
  for (const Slot slot : task.reads) {
    if (slot.part != Part::Value) std::erase(nodes, slot.node);
  }
  std::vector<NodeId> stored;
  for (const Slot slot : task.writes) stored.push_back(slot.node);
  return flops_of(graph, nodes, stored);
}

WrittenLaunch write_launch(const Plan& plan, const Task& task, LaunchContext context) {
  WrittenLaunch written{std::move(context)};
  Launch& launch = written.launch;
  task.implementation->write(plan.flow, task, plan.lifetimes, written.context, launch);
  const Cost cost = task.implementation->cost(plan.flow.graph, task, plan.target);
  launch.facts.bytes = cost.bytes;
  // Nothing is known of an opaque op but that it has its tensors to move.
  const double moving_us = kLaunchUs + static_cast<double>(cost.bytes) / plan.target.copy_bytes_per_us;
  launch.facts.estimate_us = launch.facts.runs ? cost.estimate_us : moving_us;
  launch.facts.flops = cost.flops > 0 ? cost.flops : counted_flops(plan.flow.graph, task);
  if (launch.facts.impl.empty() && launch.facts.runs) launch.facts.impl = default_impl(launch.facts);
  for (const BufferId* buffer : buffers_in(launch.work))
    written.slots.push_back(plan.lifetimes.slots[*buffer]);
  return written;
}

}  // namespace

std::vector<std::shared_ptr<const WrittenLaunch>> write_launches(const Plan& plan, const Plan* earlier) {
  std::unordered_map<const Task*, std::shared_ptr<const WrittenLaunch>> known;
  for (std::size_t index = 0; earlier != nullptr && index < earlier->written.size(); ++index)
    known.emplace(&earlier->tasks[index], earlier->written[index]);

  std::vector<std::string> names = unique_names(plan.tasks);
  std::vector<std::shared_ptr<const WrittenLaunch>> written(names.size());
  const std::vector<bool> early = early_starts(plan);
  std::vector<std::pair<int, LaunchContext>> missing;
  for (int index = 0; index < std::ssize(names); ++index) {
    LaunchContext context = context_of(plan, index, std::move(names[index]));
    context.starts_early = early[index];
    const auto found = known.find(&plan.tasks[index]);
    if (found != known.end() && found->second->context == context) {
      written[index] = found->second;
    } else {
      missing.emplace_back(index, std::move(context));
    }
  }
  const auto write = [&](std::size_t i) {
    auto& [index, context] = missing[i];
    written[index] =
        std::make_shared<const WrittenLaunch>(write_launch(plan, plan.tasks[index], std::move(context)));
  };
  parallel_for(missing.size(), write, kLaunchesAThread);
  return written;
}

Launch launch_of(const Plan& plan, std::size_t index) {
  const Task& task = plan.tasks[index];
  const WrittenLaunch& written = *plan.written[index];
  const auto& ids = plan.lifetimes.ids;
  Launch launch = written.launch;
  launch.name = written.context.name;
  launch.group = plan.tasks.group(index);
  launch.nodes = task.nodes;
  launch.joins_before = plan.lifetimes.joins_before[index];
  for (const Slot slot : task.reads) launch.reads.push_back(ids.at(slot));
  for (const Slot slot : task.writes) launch.writes.push_back(ids.at(slot));
  launch.arguments = launch.reads;
  launch.arguments.insert(launch.arguments.end(), launch.writes.begin(), launch.writes.end());
  auto slot = written.slots.begin();
  for (BufferId* buffer : buffers_in(launch.work)) *buffer = ids.at(*slot++);
  return launch;
}

}  // namespace fusescope
