#include "engine/explain/explain.h"
#include "engine/impl/matvec.h"
#include "engine/memory/inplace.h"
#include "engine/memory/overwrite.h"
#include "engine/plan.h"

namespace fusescope {
namespace {

const CompositeCall* whole_call_among(const Dataflow& flow, const std::vector<NodeId>& nodes) {
  for (const NodeId node : nodes) {
    if (flow.live[node] && flow.whole_call_of(node) != nullptr) return flow.whole_call_of(node);
  }
  return nullptr;
}

// For a call with several results, the last that is computed, or a whole call's first.
NodeId node_called(const Dataflow& flow, const std::string& name) {
  const std::vector<NodeId>& nodes = flow.find(name);
  const auto live = std::find_if(nodes.rbegin(), nodes.rend(), [&](NodeId node) { return flow.live[node]; });
  if (const CompositeCall* call = nodes.size() > 1 ? whole_call_among(flow, nodes) : nullptr)
    return *std::ranges::find_if(call->results, [&](NodeId node) { return flow.live[node]; });
  return live != nodes.rend() ? *live : nodes.back();
}

bool feeds(const Graph& graph, const Region& region, NodeId from, NodeId to) {
  const Region cone = region_of(graph, {to}, [&](NodeId node) { return !contains(region.nodes, node); });
  return contains(cone.nodes, from);
}

std::string why_together(const Plan& plan, const Group& group, NodeId earlier, NodeId later) {
  const Graph& graph = plan.flow.graph;
  const std::string& first = graph[earlier].name;
  const std::string& second = graph[later].name;
  if (group.implementation == &generated_matvec())
    return fmt::format(
        "'{}' and '{}' share a matvec kernel, which holds the products of the same rows and the ops around "
        "them",
        first, second);
  if (is_call(group)) {
    const Epilogue* epilogue = plan.analysis->epilogues.at(group.regions[0].stored[0]);
    return fmt::format("'{}' and '{}' are parts of one call{}", first, second,
                       epilogue != nullptr ? fmt::format(": {}", epilogue->description) : "");
  }
  const Region* region = region_with(group, later);
  if (!contains(region->nodes, earlier)) {
    return fmt::format("'{}' and '{}' belong to tensors of one list, which is one launch", first, second);
  }
  if (feeds(graph, *region, earlier, later)) {
    return fmt::format("'{}' is computed from '{}' in the same loops, so it does not read it from memory",
                       second, first);
  }
  return fmt::format("'{}' and '{}' fit the same loops, and have an operand or a reader in common", first,
                     second);
}

void explain_kernels(const Plan& plan, NodeId a, NodeId b, Explanation& answer) {
  const Graph& graph = plan.flow.graph;
  for (const Group& group : plan.placed.groups) {
    if (region_with(group, a) == nullptr || region_with(group, b) == nullptr) continue;
    answer.same_kernel = true;
    answer.kernel = why_together(plan, group, std::min(a, b), std::max(a, b));
    return;
  }
  const auto refuse = [&](const Refusal& refusal) {
    answer.kernel = refusal.why;
    answer.rule = refusal.rule;
  };
  std::vector<NodeId> roots;
  for (NodeId node : {a, b}) {
    // A view that is only returned, or handed to a library, is a window on a stored tensor.
    const std::optional<int> home = plan.placed.home[node];
    if (!home || is_call(plan.placed.groups[*home])) node = base_of(graph, node);
    if (!plan.placed.home[node])
      return refuse(why_never(plan.flow, node, Knob::Recompute, Word::Off).value());
    roots.push_back(region_with(plan.placed.groups[*plan.placed.home[node]], node)->stored.back());
  }
  if (plan.placed.home[roots[0]] == plan.placed.home[roots[1]]) {
    return refuse({Rule::NotApplicable,
                   {},
                   "a view that is only returned, or handed to a library, needs no kernel: it is a window on "
                   "the stored tensor"});
  }
  refuse(plan.fusion->why_apart(roots[0], roots[1]));
}

/// The two kernels cannot be one, but a node may still move from one to the other.
std::optional<Decision> regrouping(const Plan& plan, NodeId a, NodeId b) {
  const Graph& graph = plan.flow.graph;
  Decision decision{{graph[std::min(a, b)].name, Knob::Fuse}, graph[std::max(a, b)].name};
  try {
    replan(plan, with_decision(plan.schedule, decision));
    return decision;
  } catch (const UserError&) {
    return std::nullopt;
  }
}

bool is_about_whole_kernels(Rule rule) {
  return rule == Rule::Cycle || rule == Rule::Shape || rule == Rule::ReductionAxes ||
         rule == Rule::ReductionResult || rule == Rule::TooLarge;
}

/// A call such as addmm is several nodes, and its name stands for the last. Empty if they share its kernel.
std::string parts_elsewhere(const Plan& plan, const std::string& name, NodeId node) {
  const Graph& graph = plan.flow.graph;
  for (const NodeId part : graph.nodes.ids()) {
    const std::optional<int> home = plan.placed.home[part];
    if (!home || !graph[part].name.starts_with(name + '#') || is_view(graph[part].op)) continue;
    if (region_with(plan.placed.groups[*home], node) == nullptr)
      return fmt::format(". That is only the last step of '{}': '{}' runs in another launch", name,
                         graph[part].name);
  }
  return {};
}

std::string lifetime_of(const Buffer& buffer) {
  if (buffer.first == buffer.last)
    return fmt::format("'{}' is alive in launch {}", buffer.name, buffer.first);
  return fmt::format("'{}' is alive in launches {} to {}", buffer.name, buffer.first, buffer.last);
}

std::string why_separate(const Plan& plan, BufferId older_id, BufferId newer_id) {
  const Buffer& older = plan.arena.buffers[older_id];
  const Buffer& newer = plan.arena.buffers[newer_id];
  if (newer.role == BufferRole::Input) return "each input has storage of its own";
  for (const Knob knob : {Knob::Inplace, Knob::Reuse}) {
    const Setting* setting = plan.decisions.find(newer.node, knob);
    const bool bears = knob == Knob::Reuse || older.last == newer.first;
    if (setting != nullptr && !setting->is(Word::On) && bears)
      return to_string(setting->decision) + " says so";
  }
  const std::optional<Refusal> refusal =
      OverwriteRules(plan.flow, plan.tasks, plan.lifetimes).why_not(newer_id, older_id);
  if (refusal && older.last >= newer.first) {
    return fmt::format("{}, and '{}' cannot overwrite it: {}", lifetime_of(older), newer.name,
                       to_string(*refusal));
  }
  return fmt::format(
      "they could, since '{}' is dead once launch {} has read it, but '{}' found room elsewhere", older.name,
      older.last, newer.name);
}

void explain_memory(const Plan& plan, NodeId a, NodeId b, Explanation& answer) {
  const Graph& graph = plan.flow.graph;
  std::vector<BufferId> ids;
  for (const NodeId node : {base_of(graph, a), base_of(graph, b)}) {
    if (!plan.lifetimes.ids.contains({node})) {
      answer.memory = why_never(plan.flow, node, Knob::Reuse, Word::On).value_or(not_stored(graph, node)).why;
      return;
    }
    ids.push_back(plan.lifetimes.final_buffer(node));
  }
  std::ranges::sort(ids);
  const Buffer& older = plan.arena.buffers[ids[0]];
  const Buffer& newer = plan.arena.buffers[ids[1]];
  answer.same_memory = older.storage == newer.storage && older.offset < newer.offset + newer.bytes &&
                       newer.offset < older.offset + older.bytes;
  if (ids[0] == ids[1]) {
    answer.memory = fmt::format("both are in the buffer of '{}'", older.name);
  } else if (newer.inplace_of == ids[0]) {
    answer.memory =
        fmt::format("'{}' overwrites '{}' in place, which no later launch reads", newer.name, older.name);
  } else if (answer.same_memory) {
    answer.memory = fmt::format("{} and {}, so the second reuses the bytes of the first", lifetime_of(older),
                                lifetime_of(newer));
  } else {
    answer.memory = why_separate(plan, ids[0], ids[1]);
  }
}

}  // namespace

Explanation explain(const Program& program, const std::string& a, const std::string& b) {
  const Plan& plan = *program.plan;
  const NodeId first = node_called(plan.flow, a);
  const NodeId second = node_called(plan.flow, b);
  if (first == second) throw UserError(fmt::format("'{}' and '{}' are the same node; name two", a, b));
  Explanation answer;
  explain_kernels(plan, first, second, answer);
  if (answer.same_kernel) answer.kernel += parts_elsewhere(plan, a, first) + parts_elsewhere(plan, b, second);
  if (answer.rule && is_about_whole_kernels(*answer.rule)) {
    if (const std::optional<Decision> decision = regrouping(plan, first, second))
      answer.kernel +=
          fmt::format(". That holds for their kernels as they are: {} regroups them", to_string(*decision));
  }
  explain_memory(plan, first, second, answer);
  answer.rewrites = explain_rewrites(program, {a, b});
  return answer;
}

}  // namespace fusescope
