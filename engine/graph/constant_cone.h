#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace fusescope {

/// The node and all that it is computed from, sorted. Empty if that takes in an input, or any launch of its
/// own but a scan.
std::optional<std::vector<NodeId>> constant_cone(const Graph& graph, NodeId node);

/// Equal for two such cones that compute the same.
std::string structure_of(const Graph& graph, const std::vector<NodeId>& cone);

}  // namespace fusescope
