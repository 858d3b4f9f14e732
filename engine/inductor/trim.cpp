#include "engine/inductor/trim.h"

#include <set>

#include "engine/lower/region.h"

namespace fusescope::inductor {

std::vector<NodeId> trim_origins(const Graph& graph, const std::vector<NodeId>& origins,
                                 const KernelEdges& edges) {
  std::set<NodeId> read;
  for (const NodeId node : origins) {
    for (NodeId input : graph[node].inputs) {
      while (read.insert(input).second && is_view(graph[input].op)) input = graph[input].inputs[0];
    }
  }
  std::vector<NodeId> roots = origins;
  std::erase_if(roots, [&](NodeId node) {
    if (contains(edges.written, node)) return edges.is_loaded(node);
    return read.contains(node) || edges.is_loaded(node) || edges.is_served(node);
  });
  // region_of would stop at a call with several results, whose node has no elements.
  std::set<NodeId> kept(roots.begin(), roots.end());
  while (!roots.empty()) {
    const NodeId node = roots.back();
    roots.pop_back();
    if (edges.is_continued(node)) continue;
    for (const NodeId input : graph[node].inputs) {
      const bool is_inside =
          !edges.is_loaded(input) && (is_view(graph[input].op) || contains(origins, input));
      if (is_inside && kept.insert(input).second) roots.push_back(input);
    }
  }
  return {kept.begin(), kept.end()};
}

}  // namespace fusescope::inductor
