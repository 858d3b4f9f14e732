#pragma once

#include "engine/graph/builder.h"

// Which nodes become partial writes, and over which tensors.
namespace fusescope {

/// Adds a Scatter that works in base's own type. `values` broadcast to index's shape. With no reduction they
/// replace what is there, and the caller sees to it that those for one element are equal.
NodeId add_scatter(GraphBuilder& builder, std::optional<Reduction> reduction, NodeId base, int axis,
                   NodeId index, NodeId values);

/// Whether x is a view of an input, perhaps after writes to parts of it.
bool comes_from_input(const Graph& graph, NodeId x);

/// Sets `write_steps` in a finished graph: for every Scatter, and for a SliceScatter where it saves bytes.
void mark_partial_writes(Graph& graph);

/// Comes after the passes that add nodes or change layouts. A write to a part of an input becomes that
/// input's Update, so that its readers find it there, and the writes are marked anew for the layouts that the
/// graph now has.
Graph with_updates_in_place(Graph graph);

}  // namespace fusescope
