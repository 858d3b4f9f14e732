#include "engine/fusion/group.h"

#include "engine/impl/implementations.h"

namespace fusescope {

bool is_call(const Group& group) {
  return group.implementation != &generated_kernel() && group.implementation != &generated_list();
}

const Region* region_with(const Group& group, NodeId node) {
  const auto found =
      std::ranges::find_if(group.regions, [&](const Region& region) { return contains(region.nodes, node); });
  return found != group.regions.end() ? &*found : nullptr;
}

std::vector<std::set<int>> producers_of(const Graph& graph, const std::vector<Group>& groups) {
  IdVector<NodeId, int> writer(graph.nodes.size(), -1);
  std::vector<std::set<int>> producers(groups.size());
  for (int group = 0; group < std::ssize(groups); ++group) {
    for (const Region& region : groups[group].regions) {
      for (const NodeId leaf : region.leaves) {
        if (writer[leaf] >= 0) producers[group].insert(writer[leaf]);
      }
      for (const NodeId node : region.after) producers[group].insert(writer[node]);
      for (const NodeId node : region.stored) writer[node] = group;
    }
  }
  return producers;
}

Placed find_homes(const Graph& graph, std::vector<Group> groups) {
  Placed placed{std::move(groups), IdVector<NodeId, std::optional<int>>(graph.nodes.size())};
  // A call also lists the nodes that a rewrite spares it, which belong to the kernel that does compute them.
  for (const bool of_calls : {false, true}) {
    for (int group = 0; group < std::ssize(placed.groups); ++group) {
      if (is_call(placed.groups[group]) != of_calls) continue;
      for (const Region& region : placed.groups[group].regions) {
        for (const NodeId node : region.nodes) {
          if (!placed.home[node] || contains(region.stored, node)) placed.home[node] = group;
        }
      }
    }
  }
  placed.residents.resize(placed.groups.size());
  for (const NodeId node : graph.nodes.ids()) {
    if (placed.home[node]) placed.residents[*placed.home[node]].push_back(node);
  }
  return placed;
}

}  // namespace fusescope
