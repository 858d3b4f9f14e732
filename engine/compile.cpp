#include "engine/compile.h"

#include <algorithm>
#include <map>

#include "engine/launches.h"
#include "engine/memory/verifier.h"
#include "engine/program/workspace.h"
#include "engine/support/text.h"

namespace fusescope {

namespace embedded {
extern const char* const prelude;
}

namespace {

// One note for each rule, as a model may donate hundreds of inputs.
void note_unfollowed_donations(const Dataflow& flow, std::vector<std::string>& notes) {
  std::map<Rule, std::string> first_reasons;
  std::map<Rule, std::vector<std::string>> others;
  for (const NodeId input : flow.graph.donated.value_or(std::vector<NodeId>{})) {
    const auto why = why_never(flow, input, Knob::Donate, Word::On);
    if (why && !first_reasons.try_emplace(why->rule, why->why).second)
      others[why->rule].push_back(flow.graph[input].name);
  }
  for (const auto& [rule, reason] : first_reasons) {
    const std::string rest = others[rule].empty() ? "" : "; nor is that of " + abridged(others[rule], 6);
    notes.push_back(fmt::format("the file's donation is not followed: {}{}", reason, rest));
  }
}

void note_likely_donations(const Plan& plan, std::vector<std::string>& notes) {
  const Graph& graph = plan.flow.graph;
  std::vector<NodeId> offered = plan.analysis->likely_donated;
  std::erase_if(offered, [&](NodeId input) { return plan.decisions.find(input, Knob::Donate) != nullptr; });
  if (offered.empty()) return;
  std::ranges::stable_sort(offered, std::greater<>(),
                           [&](NodeId input) { return dense_bytes(graph[input].type); });
  std::vector<std::string> names;
  names.reserve(offered.size());
  for (const NodeId input : offered) names.push_back(graph[input].name);
  notes.push_back(fmt::format(
      "this backward graph has no \"# donated:\" line; NAME.donate=on is probably safe for {}, but {}",
      abridged(std::move(names), 6), kDonationRisk));
}

std::vector<std::string> notes_on(const Plan& plan) {
  std::vector<std::string> notes = plan.flow.graph.notes;
  std::ranges::copy(plan.expanded.notes, std::back_inserter(notes));
  std::ranges::copy(plan.fusion->notes(), std::back_inserter(notes));
  note_unfollowed_donations(plan.flow, notes);
  note_likely_donations(plan, notes);
  return notes;
}

IdVector<NodeId, std::optional<int>> home_launches(const Plan& plan) {
  const Tasks& tasks = plan.tasks;
  IdVector<NodeId, std::optional<int>> home(plan.flow.graph.nodes.size());
  for (int index = 0; index < std::ssize(tasks); ++index) {
    for (const NodeId node : tasks[index].nodes) {
      if (!home[node] && plan.placed.home[node] == tasks.group(index)) home[node] = index;
    }
    for (const Slot slot : tasks[index].writes) {
      if (slot.part == Part::Value) home[slot.node] = index;
    }
  }
  return home;
}

/// Those of the rewrite's nodes at which the plan makes it.
std::vector<NodeId> rewritten_nodes(const Plan& plan, const Rewrite& rewrite) {
  const auto& home = plan.placed.home;
  std::vector<NodeId> nodes = rewrite.nodes;
  if (rewrite.call && plan.flow.form.decomposed.contains(*rewrite.call)) return {};
  if (rewrite.name != kSharedOperand) return home[nodes.back()] ? nodes : std::vector<NodeId>();
  std::erase_if(nodes, [&](NodeId node) {
    return !home[node] ||
           std::ranges::count(rewrite.nodes, home[node], [&](NodeId each) { return home[each]; }) < 2;
  });
  return nodes;
}

void list_rewrites(const Plan& plan, Program& program) {
  const Dataflow& flow = plan.flow;
  for (std::size_t i = 0; i < flow.rewrites->size(); ++i) {
    const Rewrite& rewrite = (*flow.rewrites)[i];
    const bool is_on = flow.rewrite_is_on[i];
    if (!is_on &&
        (!rewrite.lowers_precision || plan.decisions.is(rewrite.nodes[0], Knob::Rewrite, Word::Off)))
      continue;
    std::vector<NodeId> nodes = rewritten_nodes(plan, rewrite);
    if (nodes.empty()) continue;
    (is_on ? program.rewrites : program.suggested)
        .push_back({std::string(rewrite.name), std::move(nodes), rewrite.why, rewrite.lowers_precision});
  }
}

void note_suggestions(const Graph& graph, Program& program) {
  std::vector<std::string> names;
  names.reserve(program.suggested.size());
  for (const ListedRewrite& rewrite : program.suggested) names.push_back(graph[rewrite.nodes[0]].name);
  if (names.empty()) return;
  program.notes.push_back(
      fmt::format("at {}, {}. That lowers precision, so it is only suggested: `try` with *.rewrite=inexact "
                  "measures its gain and its error",
                  abridged(std::move(names), 3), program.suggested[0].why));
}

std::int64_t total_peak_of(const Graph& graph, const Program& program) {
  std::int64_t total = program.peak_bytes + workspace_bytes(program);
  for (const NodeId input : graph.inputs) total += storage_bytes(graph[input].type);
  return total;
}

Program program_of(const Plan& plan) {
  const Graph& graph = plan.flow.graph;
  Program program{.buffers = plan.arena.buffers,
                  .arena_bytes = plan.arena.bytes,
                  .peak_bytes = plan.arena.bytes,
                  .home = home_launches(plan),
                  .notes = notes_on(plan)};
  list_rewrites(plan, program);
  note_suggestions(graph, program);
  program.launches.reserve(plan.tasks.size());
  for (std::size_t index = 0; index < plan.tasks.size(); ++index)
    program.peak_bytes += table_bytes(program.launches.emplace_back(launch_of(plan, index)).work);
  program.total_peak_bytes = total_peak_of(graph, program);
  for (const std::optional<NodeId>& output : graph.outputs) {
    std::optional<TensorRef>& tensor = program.outputs.emplace_back();
    if (output) tensor = window_on(graph, *output, plan.lifetimes.final_buffer(base_of(graph, *output)));
  }
  for (const auto& [input, update] : plan.flow.update_of)
    program.updates.push_back({input, plan.lifetimes.final_buffer(update)});
  return program;
}

Program compile_after(const Plan* earlier, const Graph& graph, const Schedule& schedule,
                      const Target& target) {
  std::shared_ptr<Plan> plan = make_plan(graph, schedule, target, earlier);
  plan->written = write_launches(*plan, earlier);
  Program program = program_of(*plan);
  verify(graph, program);
  program.plan = std::move(plan);
  return program;
}

}  // namespace

Program compile(const Graph& graph, const Schedule& schedule, const Target& target) {
  return compile_after(nullptr, graph, schedule, target);
}

Program recompile(const Program& from, const Schedule& schedule) {
  return compile_after(from.plan.get(), from.plan->flow.graph, schedule, from.plan->target);
}

std::string_view device_prelude() { return embedded::prelude; }

}  // namespace fusescope
