#include "engine/schedule/sort_tiling.h"

#include <algorithm>
#include <bit>

#include "engine/support/numbers.h"

namespace fusescope {
namespace {

constexpr std::int64_t kWidestNetwork = 2048;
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
  const auto items_after = [&](std::int64_t span) {
    return sort.rows *
           (sort.length / span * std::min(span, sort.wanted) + std::min(sort.length % span, sort.wanted));
  };
  const std::int64_t chunk = sort.width * sort.folds;
  const std::int64_t runs = ceil_div(sort.length, chunk);
  const std::int64_t items = items_after(chunk);
  sort.ways = ways_to_merge(runs, items > kItemsToFillGpu ? 4 : 16);
  sort.merged_each = std::clamp<std::int64_t>(items / kItemsToFillGpu, 1, 8);
  sort.blocks = {ceil_div(sort.rows * runs * (sort.width / sort.each), SortTiling::kThreads)};
  for (std::int64_t span = chunk; span < sort.length; span *= sort.ways) {
    sort.merged.push_back(items_after(span));
    sort.blocks.push_back(ceil_div(sort.merged.back(), sort.merged_each * SortTiling::kThreads));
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
