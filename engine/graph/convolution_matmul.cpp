#include "engine/graph/convolution_matmul.h"

#include <algorithm>
#include <numeric>

#include "engine/graph/layout.h"

namespace fusescope {
namespace {

/// The tensor with its axes in this order and then merged into `shape`, if strides can say that.
std::optional<TensorType> merged(const TensorType& type, const std::vector<int>& order, const Shape& shape) {
  Node permute{.op = Op::Permute, .type = {type.dtype}, .axes = order};
  for (const int axis : order) permute.type.shape.push_back(type.shape[axis]);
  const std::optional<StridedView> view =
      apply_view({.op = Op::Reshape, .type = contiguous(type.dtype, shape)},
                 apply_view(permute, {.type = type}).value());
  return view && is_blas_matrix(view->type) ? std::optional(view->type) : std::nullopt;
}

std::optional<TensorType> by_position(const TensorType& type, bool keeps_batch) {
  std::vector<int> order(type.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  const std::int64_t channels = type.shape[1];
  const std::int64_t positions = element_count(type) / channels;
  return merged(
      type, order,
      keeps_batch ? Shape{type.shape[0], positions / type.shape[0], channels} : Shape{positions, channels});
}

bool has_separate_windows(const Convolution& c, const ConvolutionTensors<TensorType>& types) {
  for (std::size_t axis = 0; axis < c.stride.size(); ++axis) {
    const std::int64_t taps = types.w.shape[axis + 2];
    const std::int64_t reach = (types.y.shape[axis + 2] - 1) * c.stride[axis] + taps;
    if (c.padding[axis] != 0 || reach > types.x.shape[axis + 2] ||
        (taps > 1 && (c.dilation[axis] != 1 || c.stride[axis] != taps)))
      return false;
  }
  return c.groups == 1;
}

}  // namespace

std::optional<ConvolutionMatrices> convolution_matrices(const Graph& graph, NodeId node) {
  const Node& own = graph[node];
  if (own.op != Op::Convolution) return std::nullopt;
  const Convolution& c = own.convolution.value();
  const std::optional<StridedView> first = strided_view(graph, own.inputs[0]);
  const std::optional<StridedView> second = strided_view(graph, own.inputs[1]);
  if (!first || !second) return std::nullopt;
  const ConvolutionTensors<TensorType> types = by_role(c.result, first->type, second->type, stored_type(own));
  const auto& [x, w, y] = types;
  if (element_count(x) == 0 || element_count(y) == 0 || !has_separate_windows(c, types)) return std::nullopt;

  std::vector<int> order = axis_order(w);
  std::erase(order, 0);
  const std::vector<int> window_axes = order;
  order.insert(order.begin(), 0);
  const std::int64_t window = element_count(w) / w.shape[0];
  const std::optional<TensorType> weights = merged(w, order, {w.shape[0], window});
  const bool copies =
      window != x.shape[1] || !std::equal(x.shape.begin() + 2, x.shape.end(), y.shape.begin() + 2);
  // An input gradient would have to be copied back, and a weight gradient summed over the batch.
  if (!weights || (copies && c.result == ConvolutionResult::InputGradient)) return std::nullopt;
  for (const bool keeps_batch : {false, true}) {
    const std::optional<TensorType> outputs = by_position(y, keeps_batch);
    if (!outputs || (keeps_batch && c.result == ConvolutionResult::WeightGradient)) continue;
    Shape rows = outputs->shape;
    rows.back() = window;
    const std::optional<TensorType> inputs = copies ? contiguous(x.dtype, rows) : by_position(x, keeps_batch);
    if (!inputs) continue;
    ConvolutionMatrices matrices{{*inputs, *weights, *outputs}};
    if (keeps_batch) {
      matrices.w.shape.insert(matrices.w.shape.begin(), rows[0]);
      matrices.w.strides.insert(matrices.w.strides.begin(), 0);
    }
    if (copies) matrices.window_axes = window_axes;
    return matrices;
  }
  return std::nullopt;
}

}  // namespace fusescope
