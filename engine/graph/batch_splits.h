#pragma once

#include "engine/graph/graph.h"

namespace fusescope {

/// A backward graph lives in its donated inputs, but a gradient that is larger than all those that are dead
/// by then fits in none. Such a convolution or batched product becomes one for each part of the batch, and an
/// embedding's gradient one for each part of its columns. The parts fit, and the kernels that read the result
/// read them in its place, so no more bytes move.
[[nodiscard]] Graph with_batch_splits(Graph graph);

}  // namespace fusescope
