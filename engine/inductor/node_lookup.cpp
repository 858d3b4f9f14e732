#include "engine/inductor/node_lookup.h"

#include <set>

namespace fusescope::inductor {

NodeLookup::NodeLookup(const Graph& graph) : graph_(graph) {
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    values_[node.name] = id;
    nodes_.try_emplace(node.name);
    if (!node.call) continue;
    const std::string& call = graph.calls[*node.call].name;
    nodes_[call].push_back(id);
    // A call such as flex_attention is read as several, which are named "CALL.step".
    if (const std::size_t dot = call.find('.'); dot != std::string::npos)
      nodes_[std::string_view(call).substr(0, dot)].push_back(id);
    if (node.name != call) nodes_[node.name].push_back(id);
  }
}

std::vector<NodeId> NodeLookup::computed_by(const Names& names) const {
  std::set<NodeId> nodes;
  for (const std::string& name : names) {
    if (const auto found = nodes_.find(name); found != nodes_.end())
      nodes.insert(found->second.begin(), found->second.end());
  }
  return {nodes.begin(), nodes.end()};
}

std::optional<NodeId> NodeLookup::value_of(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(base_of(graph_, found->second));
}

}  // namespace fusescope::inductor
