#pragma once

#include "engine/graph/graph.h"

// Values that differ from a tensor in memory in only some elements. A kernel stores one by going through
// those elements alone, in a buffer that already holds the rest.
namespace fusescope {

/// How the node `result`, whose `write_steps` is set, is made from `base`.
struct PartialWrite {
  NodeId result{};
  NodeId base{};  ///< No view. Each element has the same address in it as in `result`.
  /// The Scatter or SliceScatter that brings in the new elements, into `base` or a view of it.
  NodeId scatter{};
  /// From `result` back to `scatter`. Those between undo the views, and only the next step reads each.
  std::vector<NodeId> steps;
};

PartialWrite partial_write(const Graph& graph, NodeId result);

/// The writes that lead to `result`, each the base of the one before. Empty if it is not such a result.
std::vector<PartialWrite> writes_leading_to(const Graph& graph, NodeId result);

}  // namespace fusescope
