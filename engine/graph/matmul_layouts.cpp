#include "engine/graph/matmul_layouts.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/graph/layout.h"

namespace fusescope {
namespace {

/// Whether each row or column of its matrices starts where the library's fastest kernels need it to.
bool has_aligned_lines(const TensorType& type) {
  constexpr std::int64_t kAlignment = 16;
  return std::ranges::all_of(type.strides, [&](std::int64_t stride) {
    return stride == 1 || stride * size_of(type.dtype) % kAlignment == 0;
  });
}

}  // namespace

Graph with_matmul_layouts(Graph graph) {
  IdVector<NodeId, bool> has_other_use(graph.nodes.size(), false);
  for (const Node& node : graph.nodes) {
    if (node.op == Op::Matmul && !graph.calls[node.call.value()].composite) continue;
    for (const NodeId input : node.inputs) has_other_use[input] = true;
  }
  for (const std::optional<NodeId>& output : graph.outputs) {
    if (output) has_other_use[*output] = true;
  }
  for (const NodeId id : graph.nodes.ids()) {
    Node& node = graph.nodes[id];
    const std::size_t rank = node.type.shape.size();
    if (node.op != Op::Cat || has_other_use[id] || rank < 2 || rank > 3) continue;
    const NodeId largest =
        std::ranges::max(node.inputs, {}, [&](NodeId part) { return element_count(graph[part].type); });
    TensorType layout = dense(node.type.dtype, node.type.shape, axis_order(graph[largest].type));
    if (is_blas_matrix(layout) && has_aligned_lines(layout)) node.type = std::move(layout);
  }
  return graph;
}

}  // namespace fusescope
