#pragma once

#include <set>

#include "engine/impl/implementation.h"

namespace fusescope {

/// Nodes that are launched together.
struct Group {
  const Implementation* implementation = nullptr;
  std::vector<Region> regions;  ///< One, unless it is a list.
};

/// Whether the group has a barrier op, and so no launch shape.
bool is_call(const Group& group);

/// The first of the group's regions that computes `node`, or null.
const Region* region_with(const Group& group, NodeId node);

/// For each of some groups in topological order, the groups that it reads from or has to follow.
std::vector<std::set<int>> producers_of(const Graph& graph, const std::vector<Group>& groups);

/// Groups in launch order, and where each node belongs.
struct Placed {
  std::vector<Group> groups;
  /// The group that stores each node, else the first kernel that computes it, else the first call.
  IdVector<NodeId, std::optional<int>> home;
  std::vector<std::vector<NodeId>> residents;  ///< For each group, the nodes whose home it is.
};

Placed find_homes(const Graph& graph, std::vector<Group> groups);

}  // namespace fusescope
