#include "engine/plan.h"

#include "engine/copies.h"
#include "engine/fusion/lists.h"
#include "engine/fusion/order.h"
#include "engine/fusion/products.h"
#include "engine/memory/totals.h"
#include "engine/schedule/direction.h"

namespace fusescope {
namespace {

// AOTAutograd calls the incoming gradients tangents_N and the forward's inputs primals_N. The rest were saved
// by the forward, and nothing outside the backward holds them unless the forward also returned them.
std::vector<NodeId> find_likely_donated(const Dataflow& flow) {
  const Graph& graph = flow.graph;
  const auto is_gradient = [&](NodeId input) { return graph[input].name.starts_with("tangents_"); };
  if (graph.donated || std::ranges::none_of(graph.inputs, is_gradient)) return {};
  std::vector<NodeId> saved = graph.inputs;
  std::erase_if(saved, [&](NodeId input) {
    // A saved permute is usually a view of a parameter.
    const std::string& name = graph[input].name;
    const bool may_be_shared =
        name.starts_with("primals_") || name.starts_with("permute") || name.starts_with("_tensor_constant");
    return is_gradient(input) || may_be_shared || why_never(flow, input, Knob::Donate, Word::On);
  });
  return saved;
}

std::shared_ptr<const Analysis> analysis_of(const Graph& graph, const Schedule& schedule,
                                            const Plan* earlier) {
  if (earlier == nullptr) return std::make_shared<const Analysis>(graph, schedule);
  if (earlier->flow.has_form_of(schedule)) return earlier->analysis;
  return std::make_shared<const Analysis>(graph, schedule, earlier->flow.rewrites);
}

// A rewrite can change a task without changing its nodes.
const Implemented* tasks_to_reuse(const Dataflow& flow, const Plan* earlier) {
  return earlier != nullptr && earlier->flow.rewrite_is_on == flow.rewrite_is_on ? &earlier->implemented
                                                                                 : nullptr;
}

std::vector<Group> launch_groups(const Fusion& fusion, const Decisions& decisions, const Schedule& schedule,
                                 const Target& target) {
  const Dataflow& flow = fusion.flow();
  std::vector<Group> groups = fuse_products(flow, decisions, schedule, target, fusion.groups(decisions));
  return order_groups(flow, decisions, gather_lists(flow, decisions, std::move(groups)));
}

}  // namespace

Analysis::Analysis(const Graph& graph, const Schedule& schedule, Rewrites known)
    : flow(graph, schedule, std::move(known)), epilogues(flow), likely_donated(find_likely_donated(flow)) {
  check_total_bytes(graph);
}

Plan::Plan(const Graph& graph, Schedule decided, Expanded named, Target for_target, const Plan* earlier)
    : schedule(std::move(decided)),
      expanded(std::move(named)),
      target(std::move(for_target)),
      analysis(analysis_of(graph, expanded.schedule, earlier)),
      flow(analysis->flow),
      decisions(flow, expanded.schedule),
      fusion(fuse(flow, analysis->epilogues, expanded.schedule, target,
                  earlier != nullptr ? earlier->fusion : nullptr)),
      placed(find_homes(graph, launch_groups(*fusion, decisions, expanded.schedule, target))),
      implemented(implement_groups(flow, decisions, target, placed, tasks_to_reuse(flow, earlier))),
      // What may be overwritten depends on the order, and on which elements each kernel's threads load.
      tasks(with_copies(flow, decisions, target, implemented.tasks,
                        earlier != nullptr ? &earlier->tasks : nullptr)),
      backwards(choose_directions(graph, target, tasks)),
      lifetimes(find_lifetimes(flow, decisions, tasks)),
      overwrites(choose_inplace(flow, decisions, tasks, lifetimes)),
      arena(place_buffers(graph, decisions, lifetimes, overwrites)) {}

std::shared_ptr<const Plan> replan(const Plan& from, const Schedule& schedule) {
  return make_plan(from.flow.graph, schedule, from.target, &from);
}

void try_group(const Plan& plan, const Decisions& decisions, int group) {
  try_regions(plan.flow, decisions, plan.target, plan.placed, group, plan.placed.groups[group].regions);
}

void try_region_of(const Plan& plan, const Decisions& decisions, NodeId node) {
  const int group = plan.placed.home[node].value();
  try_regions(plan.flow, decisions, plan.target, plan.placed, group,
              {*region_with(plan.placed.groups[group], node)});
}

}  // namespace fusescope
