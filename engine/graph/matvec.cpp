#include "engine/graph/matvec.h"

#include <limits>

namespace fusescope {
namespace {

constexpr std::int64_t kVectorElements = 8;

bool has_aligned_lines(const Graph& graph, NodeId operand, int inner_axis) {
  const std::optional<StridedView> view = strided_view(graph, operand);
  if (!view) return false;
  const auto& [dtype, shape, strides] = view->type;
  const int outer_axis = 1 - inner_axis;
  return is_half(dtype) && strides[inner_axis] == 1 && shape[inner_axis] % kVectorElements == 0 &&
         view->offset % kVectorElements == 0 &&
         (shape[outer_axis] == 1 || strides[outer_axis] % kVectorElements == 0);
}

}  // namespace

bool can_be_matvec(const Graph& graph, NodeId node) {
  constexpr std::int64_t kLongest = std::numeric_limits<std::int32_t>::max() / kMostMatvecRows;
  const Node& matmul = graph[node];
  if (matmul.op != Op::Matmul || matmul.type.shape.size() != 2) return false;
  const Shape& weights = graph[matmul.inputs[1]].type.shape;
  return matmul.type.shape[0] > 0 && matmul.type.shape[0] <= kMostMatvecRows && element_count(weights) > 0 &&
         weights[0] < kLongest && weights[1] < kLongest && has_aligned_lines(graph, matmul.inputs[0], 1) &&
         has_aligned_lines(graph, matmul.inputs[1], 0);
}

bool suits_matvec(const Graph& graph, NodeId node) {
  constexpr std::int64_t kLeastSide = 256;
  // No two blocks share a column of the result, so few long columns would leave most of the GPU idle.
  constexpr std::int64_t kMostDepthForAColumn = 8;
  if (!can_be_matvec(graph, node)) return false;
  const Shape& weights = graph[graph[node].inputs[1]].type.shape;
  return weights[0] >= kLeastSide && weights[1] >= kLeastSide &&
         weights[0] <= kMostDepthForAColumn * weights[1];
}

}  // namespace fusescope
