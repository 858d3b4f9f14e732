#include "engine/graph/graph.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/support/text.h"

namespace fusescope {

std::vector<PassedInput> passed_inputs(const Graph& graph) {
  std::set<NodeId> storages;
  for (const InputWindow& window : graph.windows) storages.insert(window.storage);
  std::vector<PassedInput> passed;
  for (const NodeId id : graph.inputs) {
    if (!storages.contains(id))
      passed.push_back({.name = graph[id].name, .node = id, .type = graph[id].type});
  }
  for (const InputWindow& window : graph.windows) {
    passed.insert(passed.begin() + static_cast<std::ptrdiff_t>(std::min(window.position, passed.size())),
                  {window.name, window.storage, window.offset, window.type, true});
  }
  std::map<NodeId, NodeId> final_values;
  IdVector<NodeId, NodeId> memory;  // first_overwritten of each
  for (const NodeId id : graph.nodes.ids()) {
    const std::optional<NodeId> earlier = graph[id].overwrites;
    memory.add(earlier ? memory[*earlier] : id);
    if (earlier) final_values[memory[id]] = id;
    if (graph[id].op == Op::Update) final_values[graph[id].updates] = id;
  }
  for (PassedInput& input : passed) {
    if (const auto found = final_values.find(input.node); found != final_values.end())
      input.final_value = found->second;
  }
  return passed;
}

NodeId first_overwritten(const Graph& graph, NodeId node) {
  while (const std::optional<NodeId> earlier = graph[node].overwrites) node = *earlier;
  return node;
}

IdVector<NodeId, std::vector<NodeId>> users_of(const Graph& graph) {
  IdVector<NodeId, std::vector<NodeId>> users(graph.nodes.size());
  for (const NodeId id : graph.nodes.ids()) {
    for (const NodeId input : graph[id].inputs) {
      if (users[input].empty() || users[input].back() != id) users[input].push_back(id);
    }
  }
  return users;
}

NodeId base_of(const Graph& graph, NodeId node) {
  while (is_view(graph[node].op)) node = graph[node].inputs[0];
  return node;
}

std::vector<NodeId> nodes_named(const Graph& graph, std::string_view name) {
  std::vector<NodeId> of_call;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    if (node.name == name) return {id};
    if (node.call && graph.calls[*node.call].name == name) of_call.push_back(id);
  }
  return of_call;
}

std::string op_label(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.op == Op::Pointwise) return std::string(info_of(node.pointwise).name);
  if (node.op == Op::Reduce) return std::string(name_of(node.reduction));
  if (node.op == Op::Scan) return "cum" + std::string(name_of(node.reduction));
  if (node.op == Op::Scatter && !node.replaces) return "scatter_" + std::string(name_of(node.reduction));
  if (node.op != Op::Opaque || !node.call) return std::string(name_of(node.op));
  const std::vector<std::string> parts = split(graph.calls[*node.call].target, '.');  // namespace.op.overload
  return parts[parts.size() > 1 ? 1 : 0];
}

std::vector<std::string> opaque_ops(const Graph& graph) {
  std::vector<std::string> names;
  for (const NodeId id : graph.nodes.ids()) {
    if (graph[id].op != Op::Opaque) continue;
    std::string name = op_label(graph, id);
    if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace fusescope
