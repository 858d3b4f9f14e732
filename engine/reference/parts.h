// Which part of each operand a part of a node's result needs.
#pragma once

#include <vector>

#include "engine/graph/graph.h"
#include "engine/reference/box.h"

namespace fusescope::reference {

/// The least box around `box` that the node's op can compute by itself. A scan, for one, needs whole lines.
Box computable_box(const Graph& graph, const Node& node, Box box);

/// For a computable box, one for each of the node's inputs. It is empty for an input that is not needed.
std::vector<Box> operand_boxes(const Graph& graph, const Node& node, const Box& box);

/// The node that gives the elements of `box` from those operands. Not for a Reshape. A Scatter's `start` is
/// the box's, on its axis.
Node node_for_part(const Graph& graph, const Node& node, const Box& box);

/// A Reshape's operand box may hold more than `box` needs. These are the shape to give it first, and the view
/// of `box` in that.
Shape merged_shape(const Shape& from, const Shape& to, const Box& box);
Value part_of_merged(const Value& merged, const Shape& from, const Shape& to, const Box& box);

}  // namespace fusescope::reference
