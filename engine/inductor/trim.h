#pragma once

#include <functional>
#include <vector>

#include "engine/graph/graph.h"

namespace fusescope::inductor {

/// What is known of the tensors that one kernel writes and reads.
struct KernelEdges {
  std::vector<NodeId> written;  ///< Sorted. Some may be missing.
  /// Whether the kernel finds the node in memory.
  std::function<bool(NodeId)> is_loaded;
  /// Whether the node is of a later call, and `written` has all that the kernel makes for that call.
  std::function<bool(NodeId)> is_served;
  /// Whether the node is a reduction that the kernel continues from partial results.
  std::function<bool(NodeId)> is_continued;
};

/// Inductor's origins for a kernel run on past the tensors that it loads, and take in every operand of a call
/// that it makes one operand for. This leaves those of the sorted `origins` that lead to what it writes.
std::vector<NodeId> trim_origins(const Graph& graph, const std::vector<NodeId>& origins,
                                 const KernelEdges& edges);

}  // namespace fusescope::inductor
