#include "engine/graph/convolution_node.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "engine/graph/layout.h"
#include "engine/support/numbers.h"

namespace fusescope {

ConvolutionTensors<TensorType> convolution_types(const Graph& graph, const Node& node) {
  return by_role(node.convolution.value().result, graph[node.inputs[0]].type, graph[node.inputs[1]].type,
                 node.type);
}

std::int64_t convolution_depth(const Graph& graph, const Node& node) {
  const Convolution& convolution = node.convolution.value();
  const auto [x, w, y] = convolution_types(graph, node);
  if (convolution.result == ConvolutionResult::Output) return element_count(w) / w.shape[0];
  if (convolution.result == ConvolutionResult::WeightGradient) return element_count(y) / y.shape[1];
  std::int64_t depth = w.shape[0] / convolution.groups;
  for (std::size_t i = 0; i < convolution.stride.size(); ++i) {
    const std::int64_t stride = convolution.stride[i];
    depth *= ceil_div(w.shape[i + 2], stride / std::gcd(stride, convolution.dilation[i]));
  }
  return depth;
}

TensorType channels_last(DType dtype, const Shape& shape) {
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return dense(dtype, shape, order);
}

bool is_channels_last(const TensorType& type) {
  return lie_alike(type, channels_last(type.dtype, type.shape));
}

bool is_only_channels_last(const TensorType& type) { return is_channels_last(type) && !is_row_major(type); }

bool changes_memory_format(const Graph& graph, const Node& node) {
  if (node.op != Op::Pointwise || node.pointwise != Pointwise::Copy || node.type.shape.size() < 3)
    return false;
  const Node& source = graph[node.inputs[0]];
  if (source.op == Op::Convolution) return is_only_channels_last(source.type) && is_row_major(node.type);
  return source.op == Op::Input && is_row_major(source.type) && is_only_channels_last(node.type);
}

NodeId convolve(GraphBuilder& builder, const Convolution& convolution, NodeId first, NodeId second,
                const TensorType& result) {
  if (element_count(result) == 0 || element_count(builder.shape(first)) == 0 ||
      element_count(builder.shape(second)) == 0) {
    const NodeId zeros = builder.full(result.dtype, result.shape, 0.0);
    builder.prefer_strides(zeros, result.strides);
    return zeros;
  }
  return builder.add({.op = Op::Convolution,
                      .inputs = {builder.dense_operand(first), builder.dense_operand(second)},
                      .type = result,
                      .convolution = convolution});
}

std::string convolution_launch_name(const Graph& graph, const Node& node) {
  const std::string& call = graph.calls[node.call.value()].name;
  if (node.name.starts_with(call)) return node.name;
  const bool is_weights = node.convolution.value().result == ConvolutionResult::WeightGradient;
  return call + (is_weights ? "_weight" : "_input");
}

}  // namespace fusescope
