#pragma once

#include "engine/graph/graph.h"

namespace fusescope {

/// The graph with each padded or joined matrix that only matmuls read laid out as its largest part is. The
/// library transposes for free, where the kernel that pads would not.
[[nodiscard]] Graph with_matmul_layouts(Graph graph);

}  // namespace fusescope
