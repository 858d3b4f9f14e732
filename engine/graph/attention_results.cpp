#include "engine/graph/attention_results.h"

#include "engine/graph/layout.h"

namespace fusescope {

bool is_plain_copy(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  return node.op == Op::Pointwise && node.pointwise == Pointwise::Copy && node.write_steps == 0 &&
         graph[node.inputs[0]].type.dtype == node.type.dtype && !graph.calls[node.call.value()].foreach;
}

NodeId before_reshapes(const Graph& graph, NodeId node) {
  while (graph[node].op == Op::Reshape) node = graph[node].inputs[0];
  return node;
}

std::optional<NodeId> transposition_before(const Graph& graph, NodeId copy) {
  if (!is_plain_copy(graph, copy) || !is_row_major(stored_type(graph[copy]))) return std::nullopt;
  const NodeId view = before_reshapes(graph, graph[copy].inputs[0]);
  if (graph[view].op != Op::Permute || graph[graph[view].inputs[0]].op != Op::Pointwise) return std::nullopt;
  return view;
}

bool sums_repeated_heads(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.op != Op::Reduce || node.reduction != Reduction::Sum || node.axes != std::vector{2}) return false;
  const TensorType& repeated = graph[node.inputs[0]].type;
  return repeated.shape.size() == 5 && repeated.dtype == node.type.dtype &&
         !graph.calls[node.call.value()].composite;
}

TensorType written_type(const Graph& graph, NodeId result) {
  if (const std::optional<NodeId> view = transposition_before(graph, result)) {
    const Node& permute = graph[*view];
    return dense(permute.type.dtype, graph[permute.inputs[0]].type.shape, permute.axes);
  }
  TensorType type = stored_type(graph[result]);
  if (type.shape.size() == 5 && sums_repeated_heads(graph, result)) {
    type.shape.erase(type.shape.begin() + 2);
    type.strides.erase(type.strides.begin() + 2);
  }
  return type;
}

}  // namespace fusescope
