#pragma once

#include "engine/graph/graph.h"

namespace fusescope {

/// Whether two matmuls of matrices that have elements multiply the same rows.
bool share_rows(const Graph& graph, NodeId a, NodeId b);

/// Whether the node is a 16-bit matmul of aligned matrices, which is short enough that a launch of its own is
/// a share of its time.
bool gains_from_siblings(const Graph& graph, NodeId node);

/// Whether cuBLASLt can run two such matmuls as one batch.
bool are_batchable(const Graph& graph, NodeId a, NodeId b);

}  // namespace fusescope
