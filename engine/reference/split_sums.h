#pragma once

#include <vector>

#include "engine/reference/operations.h"

namespace fusescope::reference {

/// cuDNN hands a 1 x 1 convolution to cuBLASLt, which may cut a long sum into parts, and round each running
/// total to 16 bits. PyTorch runs the same kernels, and nothing tells them apart. For such a convolution,
/// this widens the `result` that `operands` gave. It takes about `scratch_bytes` for their squares.
void allow_rounded_parts(ReferenceMachine& machine, const Graph& graph, const Node& node,
                         const std::vector<Value>& operands, const Value& result, double scratch_bytes);

}  // namespace fusescope::reference
