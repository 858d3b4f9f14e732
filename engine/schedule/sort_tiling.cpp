#include "engine/schedule/sort_tiling.h"

#include <algorithm>
#include <bit>

#include "engine/support/numbers.h"

namespace fusescope {
namespace {

constexpr std::int64_t kWidestNetwork = 2048;
constexpr std::int64_t kQuickNetwork = 256;  // it spreads a few long rows over more multiprocessors
/// With fewer items than this a GPU waits more than it works, so fewer stages beat less work.
constexpr std::int64_t kItemsToFillGpu = 1 << 18;

// Folding sorts two short networks in place of a long one, which pays when few positions are wanted.
void choose_network(SortTiling& sort) {
  constexpr std::int64_t kLeastFolds = 4;
  constexpr std::int64_t kMostFolds = 32;
  const auto folds_at = [&](std::int64_t width) {
    return std::min({ceil_div(sort.length, width), width / sort.wanted, kMostFolds});
  };
  // Wider networks take longer, so they have to save a stage or many chunks.
  const std::int64_t widest = sort.wanted <= 64 ? kWidestNetwork / 2 : kWidestNetwork;
  std::int64_t width = 32;
  while (width < widest && width * folds_at(width) < sort.length) width *= 2;
  if (folds_at(width) >= kLeastFolds) {
    sort.width = width;
    sort.folds = folds_at(width);
  } else if (sort.rows * sort.length <= kItemsToFillGpu && sort.length > kWidestNetwork / 2) {
    sort.width = kQuickNetwork;
  } else {
    sort.width =
        std::min<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(sort.length)), kWidestNetwork);
  }
  const std::int64_t usual = sort.rows * sort.length / sort.folds > kItemsToFillGpu ? 8 : 2;
  sort.each = std::clamp(usual, sort.width / SortTiling::kThreads, sort.width);
}

// The fewest ways that need no more stages than the most do.
std::int64_t ways_to_merge(std::int64_t runs, std::int64_t most) {
  const auto stages = [&](std::int64_t ways) {
    int count = 0;
    for (std::int64_t left = runs; left > 1; left = ceil_div(left, ways)) ++count;
    return count;
  };
  std::int64_t ways = 2;
  while (stages(ways) > stages(most)) ++ways;
  return ways;
}

void choose_merges(SortTiling& sort) {
  // Of the runs that cover `span` elements each, in all rows.
  const auto pieces = [&](std::int64_t span, std::int64_t piece) {
    const auto in_run = [&](std::int64_t length) { return ceil_div(std::min(length, sort.wanted), piece); };
    return sort.rows * (sort.length / span * in_run(span) + in_run(sort.length % span));
  };
  const std::int64_t chunk = sort.width * sort.folds;
  const std::int64_t runs = ceil_div(sort.length, chunk);
  const std::int64_t tile = SortTiling::kThreads * sort.each;
  const bool is_large = pieces(chunk, 1) > kItemsToFillGpu;
  sort.merges_tiles = is_large && 4 * sort.wanted >= tile;
  sort.ways = sort.merges_tiles ? 2 : ways_to_merge(runs, is_large ? 4 : 12);
  sort.blocks = {ceil_div(sort.rows * runs * (sort.width / sort.each), SortTiling::kThreads)};
  for (std::int64_t span = chunk; span < sort.length; span *= sort.ways) {
    sort.merged.push_back(pieces(span, 1));
    sort.blocks.push_back(sort.merges_tiles ? pieces(2 * span, tile)
                                            : ceil_div(pieces(span, 1), SortTiling::kThreads));
  }
}

}  // namespace

SortTiling sort_tiling(const Graph& graph, NodeId sort) {
  const Node& node = graph[sort];
  const TensorType& x = graph[node.inputs[0]].type;
  const std::int64_t length = x.shape[node.axes[0]];
  SortTiling tiling{.rows = element_count(x) / length,
                    .length = length,
                    .wanted = node.type.shape[node.axes[0]],
                    .item_bytes = size_of(x.dtype) == 8 ? 16 : 8};
  choose_network(tiling);
  choose_merges(tiling);
  return tiling;
}

}  // namespace fusescope
