#pragma once

#include <optional>

#include "engine/graph/convolution_node.h"

namespace fusescope {

/// A convolution whose windows do not overlap, as the matmul y = x w^T. Each tensor is a window that starts
/// where the convolution's own does.
struct ConvolutionMatrices : ConvolutionTensors<TensorType> {
  /// Unless the windows are all of x's positions, one each, they are first copied into the rows of x. These
  /// are the weight's axes in the order that a row has them, after its first.
  std::optional<std::vector<int>> window_axes;
};

/// x is [positions, window], w is [out, window] and y is [positions, out], perhaps all after a batch axis.
/// Empty if the node is no such convolution, or its tensors do not lie as matrices.
std::optional<ConvolutionMatrices> convolution_matrices(const Graph& graph, NodeId node);

}  // namespace fusescope
