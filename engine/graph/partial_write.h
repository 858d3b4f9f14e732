#pragma once

#include "engine/graph/builder.h"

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

/// Adds a Scatter that works in base's own type. `values` broadcast to index's shape. With no reduction they
/// replace what is there, and the caller sees to it that those for one element are equal.
NodeId add_scatter(GraphBuilder& builder, std::optional<Reduction> reduction, NodeId base, int axis,
                   NodeId index, NodeId values);

/// Whether x is a view of an input, perhaps after writes to parts of it.
bool comes_from_input(const Graph& graph, NodeId x);

/// x, or a copy of it if it writes a part of an input. The copy costs nothing, and can become the Update.
NodeId as_new_value(GraphBuilder& builder, NodeId x);

/// Sets `write_steps` in a finished graph: for every Scatter, and for a SliceScatter where it saves bytes.
/// Call it again after changing any layout.
void mark_partial_writes(Graph& graph);

}  // namespace fusescope
