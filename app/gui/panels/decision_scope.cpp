#include "app/gui/panels/decision_scope.h"

#include <fmt/core.h>

#include <vector>

#include "app/gui/widgets/controls.h"
#include "engine/layers/like.h"
#include "engine/plan.h"

namespace fusescope::gui {
namespace {

/// Clears what a "like:" sets on one node. The other repeats keep their values, each under its own name.
std::vector<Decision> cleared_in_one_repeat(const Frame& frame, const LayerIndex& layers,
                                            const Decision& clearing) {
  const Schedule& in_force = frame.program.plan->expanded.schedule;
  std::vector<Decision> decisions = for_all_repeats(frame.graph, layers, clearing);
  for (Decision& each : decisions) {
    const auto set = in_force.decisions.find(each.key);
    if (set != in_force.decisions.end() && each.key != clearing.key) each.value = set->second;
  }
  return decisions;
}

}  // namespace

const LayerIndex& DecisionScope::layers(const Frame& frame) {
  if (!layers_ || graph_.lock() != frame.snapshot.graph) {
    graph_ = frame.snapshot.graph;
    layers_.emplace(frame.graph);
  }
  return *layers_;
}

std::size_t DecisionScope::count_alike(const Frame& frame) {
  return frame.focus.node ? layers(frame).counterparts(*frame.focus.node).size() : 0;
}

void DecisionScope::draw(const Frame& frame) {
  const std::size_t count = count_alike(frame);
  if (count < 2) return;
  const NodeId node = frame.focus.node.value();
  const LayerPlace place = layers(frame).place_of(node).value();
  const RepeatedLayer& layer = layers(frame).layers()[place.layer];
  const ScopedId id("scope");
  chips_name("decide for");
  const float indent = ImGui::GetCursorPosX();
  if (chip("this one", for_all_ ? Look::Plain : Look::Chosen, true)) for_all_ = false;
  explain_on_hover(fmt::format("Only in {}", layer.repeats[place.repeat].name));
  if (chip(fmt::format("all {}", count), for_all_ ? Look::Chosen : Look::Plain, false, indent))
    for_all_ = true;
  explain_on_hover(fmt::format("In {}, as {}", layer.label, with_like(frame.graph[node].name)),
                   "A choice then replaces what you set for its knob in any of them.");
}

void DecisionScope::decide(const Frame& frame, const Decision& decision) {
  if (for_all_ && count_alike(frame) > 1) {
    frame.commands.emplace_back(command::SetDecisions{for_all_repeats(frame.graph, layers(frame), decision)});
  } else if (decision.value == kAuto && !frame.snapshot.schedule.decisions.contains(decision.key) &&
             frame.program.plan->expanded.schedule.decisions.contains(decision.key)) {
    frame.commands.emplace_back(command::SetDecisions{cleared_in_one_repeat(frame, layers(frame), decision)});
  } else {
    frame.commands.emplace_back(command::SetDecision{decision});
  }
}

}  // namespace fusescope::gui
