#pragma once

#include "engine/graph/layout.h"

// Matmuls of a few rows, as a language model's are when it decodes. Reading the weights is all their time.
namespace fusescope {

inline constexpr std::int64_t kMostMatvecRows = 16;

/// Whether a generated kernel can compute the node: a 16-bit matmul of at most so many rows, whose operands
/// are contiguous and aligned along the inner axis, as those of nn.Linear are.
bool can_be_matvec(const Graph& graph, NodeId node);

/// Whether it also has enough weights for that kernel to fill the GPU.
bool suits_matvec(const Graph& graph, NodeId node);

}  // namespace fusescope
