// How much arithmetic nodes stand for, whatever instructions do it.
#pragma once

#include <vector>

#include "engine/graph/graph.h"

namespace fusescope {

/// The multiply-adds of a matmul, a grouped matmul or a convolution. 0 for any other node.
double products_in(const Graph& graph, const Node& node);

/// What computing all of the `stored` nodes takes, of those among `nodes`, which are in graph order. A
/// pointwise op counts once for each element, an `exp` as much as an `add`, and a multiply-add twice. A
/// reduction counts once for each element that goes in. Copies, casts, indexing, sorting and collectives
/// count nothing.
double flops_of(const Graph& graph, const std::vector<NodeId>& nodes, const std::vector<NodeId>& stored);

}  // namespace fusescope
