#include "engine/schedule/dataflow.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/schedule/write_order.h"
#include "engine/support/error.h"

namespace fusescope {
namespace {

IdVector<NodeId, bool> live_nodes(const Dataflow& flow) {
  const Graph& graph = flow.graph;
  IdVector<NodeId, bool> live(graph.nodes.size(), false);
  for (const std::optional<NodeId>& output : graph.outputs) {
    if (output) live[*output] = true;
  }
  // What an opaque call leaves in an input is a result too.
  IdVector<NodeId, bool> is_in_input(graph.nodes.size(), false);
  for (const NodeId id : graph.nodes.ids()) {
    const std::optional<NodeId> earlier = graph[id].overwrites;
    is_in_input[id] = earlier ? static_cast<bool>(is_in_input[*earlier]) : graph[id].op == Op::Input;
    if (earlier && is_in_input[id]) live[id] = true;
  }
  std::vector<NodeId> last_first = graph.nodes.ids();
  std::ranges::reverse(last_first);
  for (const NodeId id : last_first) {
    const Node& node = graph[id];
    // Nothing is known of an opaque op, so it may matter even when its result is unused.
    live[id] = node.op == Op::Opaque || ((live[id] || node.op == Op::Update) && element_count(node.type) > 0);
    if (!live[id]) continue;
    for (const NodeId input : flow.operands(id)) live[input] = true;
    const CompositeCall* call = flow.whole_call_of(id);
    if (call != nullptr && call->always_written) live[*call->always_written] = true;
  }
  return live;
}

IdVector<NodeId, std::vector<NodeId>> live_users(const Dataflow& flow) {
  IdVector<NodeId, std::vector<NodeId>> users(flow.graph.nodes.size());
  for (const NodeId id : flow.graph.nodes.ids()) {
    if (!flow.live[id]) continue;
    for (const NodeId input : flow.operands(id)) {
      if (users[input].empty() || users[input].back() != id) users[input].push_back(id);
    }
  }
  return users;
}

// Ranks pair their collectives by order, and another rank's graph may have other sizes and so another plan.
void keep_collectives_in_order(Dataflow& flow) {
  std::optional<NodeId> previous;
  for (const NodeId id : flow.graph.nodes.ids()) {
    if (!flow.live[id] || !is_collective(flow.graph[id].op)) continue;
    if (previous && flow.graph[*previous].call != flow.graph[id].call)
      flow.runs_after[id].push_back(*previous);
    previous = id;
  }
}

bool makes_whole_number(const Node& node) {
  if (node.op != Op::Pointwise) return false;
  using enum Pointwise;
  constexpr std::array kRounding{Floor, Ceil, Trunc, Round, FloorDiv, TruncDiv};
  return !is_float(node.type.dtype) || std::ranges::count(kRounding, node.pointwise) > 0;
}

IdVector<NodeId, bool> nodes_before_whole_numbers(const Graph& graph, const IdVector<NodeId, bool>& live) {
  IdVector<NodeId, bool> before(graph.nodes.size(), false);
  const std::vector<NodeId> ids = graph.nodes.ids();
  for (const NodeId id : std::views::reverse(ids)) {
    const Node& node = graph[id];
    const bool passes_on = before[id] && (node.op == Op::Pointwise || is_view(node.op));
    if (!live[id] || !(passes_on || makes_whole_number(node))) continue;
    for (const NodeId input : node.inputs) before[input] = is_float(graph[input].type.dtype);
  }
  return before;
}

IdVector<NodeId, int> count_reads(const Graph& graph, const IdVector<NodeId, std::vector<NodeId>>& users) {
  IdVector<NodeId, int> reads(graph.nodes.size(), 0);
  const std::vector<NodeId> ids = graph.nodes.ids();
  for (const NodeId id : std::views::reverse(ids)) {
    for (const NodeId user : users[id]) reads[id] += is_view(graph[user].op) ? reads[user] : 1;
  }
  return reads;
}

IdVector<NodeId, bool> nodes_that_meet_their_extremes(const Graph& graph,
                                                      const IdVector<NodeId, bool>& live) {
  IdVector<NodeId, bool> meets(graph.nodes.size(), false);
  const auto base = [&](NodeId node) { return base_of(graph, node); };
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    if (!live[id] || node.op != Op::Pointwise || node.pointwise != Pointwise::Eq) continue;
    for (const NodeId operand : node.inputs) {
      const Node& extreme = graph[base(operand)];
      if (extreme.op != Op::Reduce ||
          (extreme.reduction != Reduction::Max && extreme.reduction != Reduction::Min))
        continue;
      const NodeId reduced = base(extreme.inputs[0]);
      if (is_float(graph[reduced].type.dtype) && std::ranges::count(node.inputs, reduced, base) > 0)
        meets[reduced] = true;
    }
  }
  return meets;
}

}  // namespace

Dataflow::Dataflow(const Graph& of, const Schedule& schedule, Rewrites known)
    : graph(of),
      rewrites(known ? std::move(known) : std::make_shared<const std::vector<Rewrite>>(find_rewrites(of))),
      rewrite_is_on(chosen_rewrites(of, *rewrites, schedule)),
      composites(composite_calls(of, *rewrites, rewrite_is_on)),
      form(form_of(of, composites, schedule)),
      returned(of.nodes.size(), false),
      pinned(of.nodes.size(), false),
      aliased(of.aliased.begin(), of.aliased.end()),
      composite_of_(of.nodes.size(), nullptr),
      nodes_of_(of.calls.size()) {
  for (const CompositeCall& call : composites) {
    for (const NodeId step : call.steps) composite_of_[step] = &call;
    for (const NodeId result : call.results) composite_of_[result] = &call;
  }
  for (std::size_t index = 0; index < rewrites->size(); ++index) {
    for (const NodeId node : (*rewrites)[index].nodes) rewrites_at_.emplace(node, index);
  }
  live = live_nodes(*this);
  users = live_users(*this);
  before_whole_number = nodes_before_whole_numbers(graph, live);
  meets_its_extreme = nodes_that_meet_their_extremes(graph, live);
  if (graph.donated) donated.insert(graph.donated->begin(), graph.donated->end());
  for (const Call& call : graph.calls) maps_list_.add(call.foreach);
  for (const std::optional<NodeId>& output : graph.outputs) {
    if (output) returned[base_of(graph, *output)] = pinned[base_of(graph, *output)] = true;
  }
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    elements.add(element_count(node.type));
    if (node.call) {
      nodes_of_[*node.call].push_back(id);
      if (node.op == Op::ListReduce) maps_list_[*node.call] = false;
    }
    if (node.op == Op::Update) {
      pinned[id] = true;
      update_of[node.updates] = id;
    }
    if (node.overwrites) overwriter_of[*node.overwrites] = id;
    if (live[id] && node.write_steps > 0) {
      const PartialWrite& write = partial_writes[id] = partial_write(graph, id);
      pinned[id] = pinned[write.base] = true;
      written_bases.insert(write.base);
      for (const NodeId step : write.steps) results_of_steps_[step] = id;
    }
    if (!live[id] || !is_barrier(id)) continue;
    for (const NodeId input : operands(id)) pinned[base_of(graph, input)] = true;
  }
  reads = count_reads(graph, users);
  runs_after = order_writes(*this);
  for (const auto& [call, earlier] : runs_after) {
    for (const NodeId node : earlier) {
      pinned[node] = true;
      computed_before[node] = call;
    }
  }
  keep_collectives_in_order(*this);
}

bool Dataflow::has_form_of(const Schedule& schedule) const {
  return chosen_rewrites(graph, *rewrites, schedule) == rewrite_is_on &&
         form_of(graph, composites, schedule) == form;
}

std::vector<std::size_t> Dataflow::rewrites_at(NodeId node) const {
  std::vector<std::size_t> found;
  for (auto [entry, end] = rewrites_at_.equal_range(node); entry != end; ++entry)
    found.push_back(entry->second);
  return found;
}

bool Dataflow::is_rewritten(NodeId node, std::string_view name) const {
  return std::ranges::any_of(rewrites_at(node),
                             [&](std::size_t i) { return rewrite_is_on[i] && (*rewrites)[i].name == name; });
}

const CompositeCall* Dataflow::composite_of(NodeId node) const { return composite_of_[node]; }

const CompositeCall* Dataflow::whole_call_of(NodeId node) const {
  const CompositeCall* call = composite_of_[node];
  return call != nullptr && !form.decomposed.contains(call->call) ? call : nullptr;
}

const std::vector<NodeId>& Dataflow::operands(NodeId node) const {
  const CompositeCall* call = whole_call_of(node);
  return call != nullptr ? call->operands : graph[node].inputs;
}

bool Dataflow::is_barrier(NodeId node) const {
  return fusescope::is_barrier(graph[node].op) || whole_call_of(node) != nullptr;
}

NodeId Dataflow::last_overwriter(NodeId node) const {
  for (auto next = overwriter_of.find(node); next != overwriter_of.end(); next = overwriter_of.find(node))
    node = next->second;
  return node;
}

NodeId Dataflow::result_of_step(NodeId node) const {
  const auto found = results_of_steps_.find(node);
  return found != results_of_steps_.end() ? found->second : node;
}

// A node's own name beats its call's.
void Dataflow::index_names() const {
  names_.reserve(graph.nodes.size());
  for (const NodeId id : graph.nodes.ids()) {
    if (graph[id].call) names_[graph.calls[*graph[id].call].name].push_back(id);
  }
  for (const NodeId id : graph.nodes.ids()) names_[graph[id].name] = {id};
}

std::vector<NodeId> Dataflow::readers(NodeId node) const {
  std::vector<NodeId> found;
  for (std::vector<NodeId> pending{node}; !pending.empty();) {
    const NodeId next = pending.back();
    pending.pop_back();
    for (const NodeId user : users[next]) (is_view(graph[user].op) ? pending : found).push_back(user);
  }
  return found;
}

const std::vector<NodeId>& Dataflow::find(const std::string& name) const {
  std::call_once(has_names_, [this] { index_names(); });
  const auto found = names_.find(name);
  if (found == names_.end()) throw UserError(fmt::format("{} has no node called '{}'", graph.file, name));
  return found->second;
}

bool Dataflow::is_fusable(NodeId node) const {
  const Op op = graph[node].op;
  return live[node] && op != Op::Input && !is_view(op) && !is_barrier(node);
}

bool Dataflow::is_list_member(NodeId node) const { return graph[node].call && maps_list_[*graph[node].call]; }

}  // namespace fusescope
