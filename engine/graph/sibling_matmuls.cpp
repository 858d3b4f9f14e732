#include "engine/graph/sibling_matmuls.h"

#include <algorithm>

#include "engine/graph/layout.h"

namespace fusescope {

bool share_rows(const Graph& graph, NodeId a, NodeId b) {
  const StridedView first = strided_view(graph, graph[a].inputs[0]).value();
  const StridedView second = strided_view(graph, graph[b].inputs[0]).value();
  return first.base == second.base && first.offset == second.offset &&
         first.type.shape == second.type.shape && lie_alike(first.type, second.type);
}

bool gains_from_siblings(const Graph& graph, NodeId node) {
  constexpr double kMostProducts = 2e10;  // some 60 us
  const Node& matmul = graph[node];
  if (matmul.op != Op::Matmul || matmul.type.shape.size() != 2 || !is_half(matmul.type.dtype) ||
      matmul.type.shape[1] % 8 != 0)
    return false;
  const auto is_aligned = [&](NodeId operand) {
    const std::optional<StridedView> view = strided_view(graph, operand);
    return view && is_half(view->type.dtype) && std::ranges::min(view->type.shape) > 1 &&
           view->offset % 8 == 0 && std::ranges::max(view->type.strides) % 8 == 0;
  };
  return std::ranges::all_of(matmul.inputs, is_aligned) &&
         static_cast<double>(element_count(matmul.type)) *
                 static_cast<double>(graph[matmul.inputs[0]].type.shape[1]) <=
             kMostProducts;
}

bool are_batchable(const Graph& graph, NodeId a, NodeId b) {
  // The algorithm is chosen for the first one's alignment.
  constexpr std::int64_t kElementsAligned = 128;
  if (!gains_from_siblings(graph, a) || !gains_from_siblings(graph, b) || !share_rows(graph, a, b))
    return false;
  const StridedView first = strided_view(graph, graph[a].inputs[1]).value();
  const StridedView second = strided_view(graph, graph[b].inputs[1]).value();
  return first.type == second.type && (first.offset - second.offset) % kElementsAligned == 0;
}

}  // namespace fusescope
