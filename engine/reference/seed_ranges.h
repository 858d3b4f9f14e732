#pragma once

#include "engine/graph/graph.h"
#include "engine/reference/machine.h"

namespace fusescope {

/// Both ends are included.
struct SeedRange {
  double low = 0;
  double high = 0;
  bool are_group_ends = false;  ///< Of a grouped matmul, so they rise in even steps to `high`.
};

/// For each node, the range to draw its elements from if it is an input or an opaque result. It follows from
/// the node's uses: indices stay inside their axis, what reaches a root, a logarithm or a divisor is
/// positive, and a matmul's result is about as large as its first operand. A range that the user gave comes
/// first.
IdVector<NodeId, SeedRange> seed_ranges(const Graph& graph);

/// Sets `count` elements, the same for one key on any machine.
void fill_from_range(ReferenceMachine& machine, std::byte* first, DType dtype, std::int64_t count,
                     std::uint64_t key, const SeedRange& range);

}  // namespace fusescope
