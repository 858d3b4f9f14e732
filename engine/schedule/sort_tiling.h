#pragma once

#include <cstdint>
#include <vector>

#include "engine/graph/graph.h"

namespace fusescope {

/// How assets/kernels/sort.cuh shares the work of a Sort node.
struct SortTiling {
  static constexpr int kThreads = 256;

  std::int64_t rows = 0;
  std::int64_t length = 0;
  std::int64_t wanted = 0;
  int item_bytes = 0;  ///< A key and its position.

  std::int64_t width = 0;  ///< The items that one network sorts.
  std::int64_t each = 0;   ///< Of those, in one thread.
  std::int64_t folds = 1;  ///< A chunk has this many times `width` elements.

  std::int64_t ways = 2;  ///< The runs that a merge joins.
  /// A block merges a tile of two runs in shared memory. Otherwise a thread places one item.
  bool merges_tiles = false;
  /// The items that each merge reads, of all rows.
  std::vector<std::int64_t> merged;

  /// Of the stage that sorts chunks, then of each merge.
  std::vector<std::int64_t> blocks;
};

SortTiling sort_tiling(const Graph& graph, NodeId sort);

}  // namespace fusescope
