#include "engine/graph/arithmetic.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace fusescope {
namespace {

double size_of_result(const Node& node) { return static_cast<double>(element_count(node.type)); }

double operations_in(Pointwise op) {
  if (op == Pointwise::Copy || op == Pointwise::Cast) return 0;
  return op == Pointwise::Fma || op == Pointwise::Cube ? 2 : 1;
}

/// For `needed` elements of the node's result.
double operations_in(const Graph& graph, const Node& node, double needed) {
  switch (node.op) {
    case Op::Pointwise: return needed * operations_in(node.pointwise);
    case Op::Scatter: return node.replaces ? 0 : size_of_result(graph[node.inputs[1]]);
    case Op::Reduce:
    case Op::Scan: return size_of_result(graph[node.inputs[0]]);
    case Op::ListReduce: {
      double elements = 0;
      for (const NodeId input : node.inputs) elements += size_of_result(graph[input]);
      return elements * (1 + operations_in(node.pointwise));
    }
    default: return 2 * products_in(graph, node);
  }
}

}  // namespace

double products_in(const Graph& graph, const Node& node) {
  if (node.op != Op::Matmul && node.op != Op::GroupedMatmul && node.op != Op::Convolution) return 0;
  const Node& first = graph[node.inputs[0]];
  const Node& second = graph[node.inputs[1]];
  const double results = size_of_result(node);
  if (results == 0) return 0;
  if (node.op == Op::Convolution) {
    const ConvolutionResult result = node.convolution.value().result;
    const Node& y = result == ConvolutionResult::Output ? node : second;
    const Node& operand = result == ConvolutionResult::Output ? second : first;
    const Node& w = result == ConvolutionResult::WeightGradient ? node : operand;
    return size_of_result(y) * size_of_result(w) / std::max(static_cast<double>(w.type.shape[0]), 1.0);
  }
  // Groups that share out the inner axis each give a matrix.
  const bool shares_inner =
      node.type.shape.size() > std::max(first.type.shape.size(), second.type.shape.size());
  const auto inner = static_cast<double>(first.type.shape.back());
  return results * (shares_inner ? inner / static_cast<double>(node.type.shape[0]) : inner);
}

double flops_of(const Graph& graph, const std::vector<NodeId>& nodes, const std::vector<NodeId>& stored) {
  // Under a slice or a gather, a fused node is computed only for the elements that are picked.
  std::map<NodeId, double> asked;
  for (const NodeId id : stored) asked[id] = size_of_result(graph[id]);
  double operations = 0;
  for (const NodeId id : std::views::reverse(nodes)) {
    const Node& node = graph[id];
    const double needed = std::min(asked[id], size_of_result(node));
    operations += operations_in(graph, node, needed);
    const bool takes_all = node.op == Op::Reduce || node.op == Op::Scatter || is_barrier(node.op);
    for (const NodeId input : node.inputs) asked[input] += takes_all ? size_of_result(graph[input]) : needed;
  }
  return operations;
}

}  // namespace fusescope
