#include "engine/import/onnx/tracer.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "engine/graph/attention.h"

namespace fusescope::onnx {
namespace {

/// The nodes to keep, with the inputs first.
std::vector<NodeId> needed_nodes(const Graph& graph, const std::vector<NodeId>& signature) {
  IdVector<NodeId, bool> needed(graph.nodes.size(), false);
  for (const NodeId input : signature) needed[input] = true;
  for (const std::optional<NodeId>& output : graph.outputs) {
    if (output) needed[*output] = true;
  }
  std::vector<NodeId> ids = graph.nodes.ids();
  for (const NodeId id : std::views::reverse(ids)) {
    if (!needed[id]) continue;
    for (const NodeId operand : graph[id].inputs) needed[operand] = true;
  }
  std::erase_if(ids, [&](NodeId id) -> bool { return !needed[id]; });
  std::ranges::stable_partition(ids, [&](NodeId id) { return graph[id].op == Op::Input; });
  return ids;
}

std::string role_of(const Graph& graph, NodeId id) {
  const std::string& name = graph[id].name;
  const std::size_t mark = name.find('#');
  return mark == std::string::npos ? op_label(graph, id) : name.substr(mark + 1);
}

}  // namespace

Graph tidied(Graph traced, Outline outline) {
  Graph graph;
  graph.notes = std::move(traced.notes);
  graph.notes.insert(graph.notes.end(), outline.notes.begin(), outline.notes.end());
  IdVector<NodeId, std::optional<NodeId>> new_ids(traced.nodes.size());
  std::map<std::ptrdiff_t, CallId> calls;
  std::unordered_map<std::string, int> helpers;

  const auto adopt = [&](NodeId id, Node& node, CallId aten_call) {
    const std::vector<CallId>& starts = outline.first_aten_calls;
    const std::ptrdiff_t position = std::ranges::upper_bound(starts, aten_call) - starts.begin() - 1;
    if (!calls.contains(position)) calls[position] = graph.calls.add(outline.calls[position]);
    node.call = calls[position];
    if (const auto named = outline.names.find(id); named != outline.names.end()) {
      node.name = named->second;
      return;
    }
    const std::string stem = fmt::format("{}#{}", outline.calls[position].name, role_of(traced, id));
    node.name = stem;
    while (!helpers.emplace(node.name, 0).second) node.name = fmt::format("{}_{}", stem, ++helpers[stem]);
  };

  for (const NodeId id : needed_nodes(traced, outline.signature)) {
    Node node = traced[id];
    for (NodeId& operand : node.inputs) operand = new_ids[operand].value();
    if (node.call) adopt(id, node, *node.call);
    const NodeId kept = graph.nodes.add(std::move(node));
    new_ids[id] = kept;
    if (traced[id].op == Op::Input) graph.inputs.push_back(kept);
    if (const auto data = outline.data.find(id); data != outline.data.end()) {
      graph.input_data.emplace_back(std::move(data->second)).input = kept;
    }
  }
  for (const std::optional<NodeId>& output : traced.outputs) {
    graph.outputs.push_back(output ? new_ids[*output] : std::nullopt);
  }
  for (const Call& call : traced.calls) {
    if (!call.composite) continue;
    std::optional<Composite> composite =
        renumbered(call.composite.value(), [&](NodeId id) { return new_ids[id]; });
    if (!composite || !composite->results[0]) continue;
    // attend() sets the flag only beside a bias that says the same, so one launch needs no bias.
    if (composite->arguments.causal != Causal::No) composite->arguments.mask.reset();
    graph.calls[graph[*composite->results[0]].call.value()].composite = composite;
  }
  return graph;
}

}  // namespace fusescope::onnx
