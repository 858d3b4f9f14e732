#include "profiler/tune/distinct_kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

#include "engine/layers/like.h"
#include "profiler/support/hash.h"

namespace fusescope {
namespace {

bool is_at_home(const Program& program, NodeId node, int group) {
  const std::optional<int> home = program.home[node];
  return home && program.launches[*home].group == group;
}

/// The node to set the group's knobs on: the last that it stores, and if possible one that the file names.
std::optional<NodeId> knob_holder_of(const Graph& graph, const Program& program,
                                     std::span<const Launch> group) {
  if (group.back().facts.is_library_kernel()) return group.back().facts.calls[0];
  std::optional<NodeId> holder;
  const auto is_in_file = [&](NodeId node) { return graph[node].name.find('#') == std::string::npos; };
  for (const Launch& launch : group) {
    for (const BufferId written : launch.writes) {
      const NodeId node = program.buffers[written].node;
      if (is_at_home(program, node, launch.group) && (!holder || is_in_file(node) || !is_in_file(*holder)))
        holder = node;
    }
  }
  return holder;
}

/// For each group, the launch knobs that the schedule sets on its nodes.
std::map<int, std::set<std::string>> pins_of(const Graph& graph, const Schedule& schedule,
                                             const Program& program) {
  std::map<int, std::set<std::string>> pins;
  for (const auto& [key, value] : schedule.decisions) {
    if (!is_launch_knob(key.knob)) continue;
    for (const NodeId node : nodes_named(graph, key.node)) {
      if (const std::optional<int> home = program.home[node])
        pins[program.launches[*home].group].insert(fmt::format("{}={}", name_of(key.knob), value));
    }
  }
  return pins;
}

}  // namespace

std::vector<DistinctKernel> distinct_kernels(const Graph& graph, const Schedule& schedule,
                                             const Program& program) {
  auto pins = pins_of(graph, with_repeats_named(graph, schedule), program);
  std::vector<DistinctKernel> kernels;
  for (auto first = program.launches.begin(), end = first; first != program.launches.end(); first = end) {
    end = std::find_if(first, program.launches.end(),
                       [&](const Launch& launch) { return launch.group != first->group; });
    const std::span group(first, end);
    const bool is_tunable =
        group.back().facts.is_library_kernel() || (first->facts.grid > 0 && !first->facts.only_copies);
    const std::optional<NodeId> holder = knob_holder_of(graph, program, group);
    if (!is_tunable || !holder) continue;

    std::string key;
    for (const Launch& launch : group)
      key = hash_of({key, code_key(launch.work), std::to_string(launch.facts.bytes)});
    for (const std::string& pin : pins[first->group]) key = hash_of({key, pin});
    auto kernel = std::ranges::find(kernels, key, &DistinctKernel::key);
    if (kernel == kernels.end()) kernel = kernels.insert(kernel, {&graph, key, first->name, first->group});
    kernel->nodes.push_back(*holder);
  }
  return kernels;
}

std::vector<int> DistinctKernel::launches_in(const Program& program) const {
  std::vector<int> launches;
  for (int index = 0; index < std::ssize(program.launches); ++index) {
    const auto is_here = [&](NodeId node) {
      return is_at_home(program, node, program.launches[index].group);
    };
    if (std::ranges::any_of(nodes, is_here)) launches.push_back(index);
  }
  return launches;
}

bool DistinctKernel::is_named(const Program& program, const std::string& wanted) const {
  const std::vector<NodeId> named = nodes_named(*graph, wanted);
  return std::ranges::any_of(launches_in(program), [&](int index) {
    return program.launches[index].name == wanted ||
           std::ranges::any_of(named, [&](NodeId node) { return program.home[node] == index; });
  });
}

KnobChoices DistinctKernel::choices_in(const Program& program, const std::vector<Decision>& decisions) const {
  KnobChoices choices;
  for (const Decision& decision : decisions) {
    const auto& [node, knob] = decision.key;
    if (is_launch_knob(knob) && (node == kEveryNode || is_named(program, without_like(node))))
      choices[knob].push_back(knob_number(value_of(decision)));
  }
  return choices;
}

std::vector<Decision> DistinctKernel::decisions_for(const KnobValues& knobs) const {
  std::vector<Decision> decisions;
  for (const NodeId node : nodes) {
    for (const auto& [knob, value] : knobs)
      decisions.push_back({{(*graph)[node].name, knob}, spell_knob(knob, value)});
  }
  std::ranges::sort(decisions, {}, &Decision::key);
  return decisions;
}

}  // namespace fusescope
