#include "engine/lower/region.h"

#include <set>

namespace fusescope {

void insert(std::vector<NodeId>& sorted, NodeId node) {
  const auto at = std::ranges::lower_bound(sorted, node);
  if (at == sorted.end() || *at != node) sorted.insert(at, node);
}

Region region_of(const Graph& graph, const std::vector<NodeId>& roots,
                 const std::function<bool(NodeId)>& in_memory) {
  std::set<NodeId> nodes(roots.begin(), roots.end());
  std::set<NodeId> leaves;
  for (std::vector<NodeId> pending = roots; !pending.empty();) {
    const NodeId node = pending.back();
    pending.pop_back();
    for (const NodeId input : graph[node].inputs) {
      if (element_count(graph[input].type) == 0 || nodes.contains(input)) continue;
      if (in_memory(input)) {
        leaves.insert(input);
      } else {
        nodes.insert(input);
        pending.push_back(input);
      }
    }
  }
  return {.nodes = {nodes.begin(), nodes.end()}, .leaves = {leaves.begin(), leaves.end()}};
}

bool is_reduction(const Graph& graph, NodeId node) {
  return graph[node].op == Op::Reduce && element_count(graph[graph[node].inputs[0]].type) > 0;
}

}  // namespace fusescope
