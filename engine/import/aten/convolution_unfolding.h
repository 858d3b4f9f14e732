#pragma once

#include "engine/graph/convolution_node.h"

namespace fusescope::aten {

/// As convolve(), for a y that has every window of x under symmetric padding.
///
/// Tensor cores take channels by the dozen, so they are mostly idle on an image's three. Where that costs
/// much, a copy of x puts the elements of each window, or of each row of one, side by side as channels.
NodeId convolve_unfolded(GraphBuilder& builder, const Convolution& convolution, NodeId first, NodeId second,
                         const TensorType& result);

}  // namespace fusescope::aten
