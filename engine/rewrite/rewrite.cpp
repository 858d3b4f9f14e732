#include "engine/rewrite/rewrite.h"

#include <algorithm>
#include <ranges>

#include "engine/graph/attention.h"
#include "engine/rewrite/search.h"

namespace fusescope {
namespace rewriting {

Search::Search(const Graph& of) : graph(of), users(users_of(of)) {
  for (const std::optional<NodeId>& output : graph.outputs) {
    if (output) returned.insert(*output);
  }
  for (const Node& node : graph.nodes) {
    if (node.overwrites) overwritten.insert(*node.overwrites);
  }
}

std::optional<NodeId> Search::only_user(NodeId node) const {
  if (returned.contains(node) || users[node].size() != 1) return std::nullopt;
  return users[node][0];
}

namespace {

void add_rewrites_of_call(Search& search, CallId id, const Composite& call, std::vector<Rewrite>& all) {
  const auto first =
      std::ranges::find_if(call.results, [](const auto& result) { return result.has_value(); });
  if (first == call.results.end()) return;
  std::optional<Rewrite> heads = grouped_heads_rewrite(search, call);
  std::optional<Rewrite> layout = layout_rewrite(search, call, heads ? &*heads : nullptr);
  for (std::optional<Rewrite> rewrite : {mask_rewrite(search, call), std::move(heads), std::move(layout)}) {
    if (!rewrite) continue;
    rewrite->call = id;
    rewrite->nodes.push_back(first->value());
    all.push_back(std::move(*rewrite));
  }
}

/// The nodes that some launch still computes when every rewrite of attention is made.
IdVector<NodeId, bool> needed_in_any_case(const Graph& graph, const std::vector<Rewrite>& rewrites) {
  std::map<NodeId, std::vector<NodeId>> operands;  // by result
  for (const auto& [id, call] : whole_calls(graph, rewrites, std::vector(rewrites.size(), true))) {
    for (const std::optional<NodeId>& result : call.results) {
      if (result) operands[*result] = operands_of(call);
    }
  }
  IdVector<NodeId, bool> needed(graph.nodes.size(), false);
  for (const std::optional<NodeId>& output : graph.outputs) {
    if (output) needed[*output] = true;
  }
  const std::vector<NodeId> ids = graph.nodes.ids();
  for (const NodeId id : std::views::reverse(ids)) {
    if (!needed[id] && graph[id].op != Op::Update && graph[id].op != Op::Opaque) continue;
    const auto whole = operands.find(id);
    for (const NodeId input : whole != operands.end() ? whole->second : graph[id].inputs)
      needed[input] = true;
  }
  return needed;
}

/// The searches name only the last node of what they bypass.
void extend_bypassed(const Graph& graph, std::vector<Rewrite>& rewrites) {
  if (std::ranges::all_of(rewrites, [](const Rewrite& each) { return each.bypassed.empty(); })) return;
  const IdVector<NodeId, bool> needed = needed_in_any_case(graph, rewrites);
  for (Rewrite& rewrite : rewrites) {
    std::set<NodeId> all;
    for (std::vector<NodeId> pending = rewrite.bypassed; !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (!needed[id] && graph[id].op != Op::Input && all.insert(id).second)
        pending.insert(pending.end(), graph[id].inputs.begin(), graph[id].inputs.end());
    }
    rewrite.bypassed.assign(all.begin(), all.end());
  }
}

}  // namespace
}  // namespace rewriting

std::vector<Rewrite> find_rewrites(const Graph& graph) {
  using namespace rewriting;
  std::vector<Rewrite> all = shared_operand_rewrites(graph);
  std::optional<Search> search;  // most graphs have no use for it
  const auto searching = [&]() -> Search& { return search ? *search : search.emplace(graph); };
  for (const CallId id : graph.calls.ids()) {
    if (const std::optional<Composite>& call = graph.calls[id].composite)
      add_rewrites_of_call(searching(), id, *call, all);
  }
  for (const NodeId id : graph.nodes.ids()) {
    const bool is_wide_product = graph[id].op == Op::Matmul && graph[id].type.dtype == DType::F32;
    std::optional<Rewrite> rewrite =
        is_wide_product ? half_precision_rewrite(searching(), id) : convolution_rewrite(graph, id);
    if (rewrite) all.push_back(std::move(*rewrite));
  }
  extend_bypassed(graph, all);
  std::ranges::stable_sort(all, {}, [](const Rewrite& rewrite) { return rewrite.nodes.back(); });
  return all;
}

std::map<CallId, WholeCall> whole_calls(const Graph& graph, const std::vector<Rewrite>& rewrites,
                                        const std::vector<bool>& are_on) {
  std::map<CallId, WholeCall> calls;
  for (const CallId id : graph.calls.ids()) {
    if (const std::optional<Composite>& call = graph.calls[id].composite)
      calls[id] = {*call, operands_of(call->arguments)};
  }
  for (std::size_t i = 0; i < rewrites.size(); ++i) {
    if (const std::optional<CallId> call = rewrites[i].call; call && are_on[i])
      rewrites[i].change(calls[*call]);
  }
  return calls;
}

std::vector<NodeId> operands_of(const WholeCall& call) {
  std::vector<NodeId> operands = operands_of(call.arguments);
  if (call.unexpanded)
    operands.insert(operands.end(), call.unexpanded->sources.begin(), call.unexpanded->sources.end());
  return operands;
}

}  // namespace fusescope
