#pragma once

#include "engine/graph/graph.h"

namespace fusescope {

/// Both ends are included.
struct SeedRange {
  double low = 0;
  double high = 0;
};

/// For each node, the range to draw its elements from if it is an input or an opaque result. It follows from
/// the node's uses: indices stay inside their axis, what reaches a root, a logarithm or a divisor is
/// positive, and a matmul's result is about as large as its first operand. A range that the user gave comes
/// first.
IdVector<NodeId, SeedRange> seed_ranges(const Graph& graph);

}  // namespace fusescope
