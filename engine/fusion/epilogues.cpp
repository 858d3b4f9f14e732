#include "engine/fusion/epilogues.h"

#include <array>

namespace fusescope {

Epilogues::Epilogues(const Dataflow& flow) : in_memory_(flow.graph.nodes.size(), false) {
  for (const NodeId node : flow.graph.nodes.ids()) {
    if (flow.whole_call_of(node) != nullptr) continue;
    const std::optional<Epilogue> epilogue = epilogue_at(flow, node);
    if (!epilogue) continue;
    offered_.emplace(node, *epilogue);
    if (!flow.live[node] || epilogue->why_not_generated.empty()) continue;
    in_memory_[node] = true;
    for (const NodeId input : flow.graph[node].inputs) in_memory_[base_of(flow.graph, input)] = true;
  }
}

const Epilogue* Epilogues::at(NodeId node) const {
  const auto found = offered_.find(node);
  return found != offered_.end() ? &found->second : nullptr;
}

bool is_decided_apart(const Dataflow& flow, const Decisions& decisions, NodeId call, const Region& epilogue) {
  const NodeId result = epilogue.stored[0];
  const auto is_named = [&](NodeId node, Knob knob) { return decisions.find_named(node, knob) != nullptr; };
  constexpr std::array kOnCall{Knob::Apart, Knob::Inplace, Knob::Reuse};
  const auto names_call = [&](const Setting* setting) {
    return setting != nullptr && std::ranges::any_of(setting->names(), [&](const std::string& name) {
             return base_of(flow.graph, flow.find(name).back()) == call;
           });
  };
  const auto cuts_view = [&](NodeId node) {
    return base_of(flow.graph, node) == call && (is_named(node, Knob::Fuse) || is_named(node, Knob::Apart));
  };
  const Setting* inplace = decisions.find(result, Knob::Inplace);
  return decisions.find(call, Knob::Fuse) != nullptr || decisions.find(call, Knob::Memory) != nullptr ||
         std::ranges::any_of(kOnCall, [&](Knob knob) { return is_named(call, knob); }) ||
         std::ranges::any_of(shape_knobs(), [&](Knob knob) { return is_named(result, knob); }) ||
         (is_named(result, Knob::Memory) && !decisions.is(result, Knob::Memory, Word::Global)) ||
         std::ranges::any_of(epilogue.nodes, cuts_view) || names_call(decisions.find(result, Knob::Apart)) ||
         (inplace != nullptr && inplace->value() == flow.graph[call].name);
}

}  // namespace fusescope
