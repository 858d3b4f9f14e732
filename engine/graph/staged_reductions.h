#pragma once

#include "engine/graph/graph.h"

namespace fusescope {

/// The graph with two reductions for each whose elements lie in many short runs, as those of a channels-last
/// group norm do. The first goes down the outer axes, where neighbouring threads read neighbouring bytes, and
/// the second along the runs of its few results. Nodes are numbered anew.
[[nodiscard]] Graph with_staged_reductions(Graph graph);

}  // namespace fusescope
