// Rewrites of convolutions and matmuls. Their implementations ask whether they are on.

#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/convolution_matmul.h"
#include "engine/graph/matvec.h"
#include "engine/graph/sibling_matmuls.h"
#include "engine/rewrite/search.h"

namespace fusescope::rewriting {

std::optional<Rewrite> convolution_rewrite(const Graph& graph, NodeId node) {
  constexpr std::int64_t kChannelStep = 8;
  const std::optional<ConvolutionMatrices> matrices = convolution_matrices(graph, node);
  if (!matrices) return std::nullopt;
  // cuDNN needs no copy of the windows, and is quick unless there are too few channels for its tensor cores.
  const bool is_thin = convolution_types(graph, graph[node]).x.shape[1] < kChannelStep;
  return Rewrite{.name = kConvolutionAsMatmul,
                 .nodes = {node},
                 .why = matrices->window_axes
                            ? "its windows do not overlap, so a copy of them is one operand of a matmul"
                            : "each window is one position, so it is a matmul over the channels",
                 .is_default = matrices->window_axes ? is_thin : true};
}

std::vector<Rewrite> shared_operand_rewrites(const Graph& graph) {
  std::multimap<NodeId, std::vector<NodeId>> by_operand;
  for (const NodeId id : graph.nodes.ids()) {
    if (!(can_be_matvec(graph, id) || gains_from_siblings(graph, id)) ||
        graph.calls[graph[id].call.value()].composite)
      continue;
    const NodeId operand = base_of(graph, graph[id].inputs[0]);
    const auto [first, end] = by_operand.equal_range(operand);
    auto same =
        std::find_if(first, end, [&](const auto& each) { return share_rows(graph, each.second[0], id); });
    if (same == end) same = by_operand.emplace(operand, std::vector<NodeId>());
    same->second.push_back(id);
  }
  std::vector<Rewrite> rewrites;
  for (auto& [operand, products] : by_operand) {
    const std::vector<NodeId> all = products;
    std::erase_if(products, [&](NodeId one) {
      return std::ranges::none_of(all, [&](NodeId other) {
        return other != one && ((can_be_matvec(graph, one) && can_be_matvec(graph, other)) ||
                                are_batchable(graph, one, other));
      });
    });
    if (products.empty()) continue;
    rewrites.push_back(
        {.name = kSharedOperand,
         .nodes = std::move(products),
         .why = fmt::format("each multiplies '{}', and one launch reads their weights where they lie",
                            graph[operand].name)});
  }
  return rewrites;
}

}  // namespace fusescope::rewriting
