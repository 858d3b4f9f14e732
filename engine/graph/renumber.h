#pragma once

#include <vector>

#include "engine/graph/graph.h"

namespace fusescope {

/// The graph with its nodes in `order`, which has each once, after its inputs.
[[nodiscard]] Graph renumbered(Graph graph, const std::vector<NodeId>& order);

}  // namespace fusescope
