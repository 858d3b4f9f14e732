#pragma once

#include "engine/graph/graph.h"

namespace fusescope {

/// The graph with one memory format for the three tensors of each convolution, which for 16-bit floats is
/// channels-last where that pays. The generated ops around it follow, so that no copy stands between two
/// convolutions. Inputs, outputs and the operands of other library calls keep their layouts, through copies
/// if need be. Nodes are numbered anew.
[[nodiscard]] Graph with_convolution_layouts(Graph graph);

}  // namespace fusescope
