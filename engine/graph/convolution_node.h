// Making and reading Convolution nodes.
#pragma once

#include <cstdint>

#include "engine/graph/builder.h"

namespace fusescope {

/// Something of each of a convolution's tensors.
template <typename T>
struct ConvolutionTensors {
  T x;
  T w;
  T y;
};

/// Sorts a node's two operands and its result into their roles.
template <typename T>
ConvolutionTensors<T> by_role(ConvolutionResult computed, const T& first, const T& second, const T& result) {
  if (computed == ConvolutionResult::Output) return {first, second, result};
  if (computed == ConvolutionResult::InputGradient) return {result, first, second};
  return {first, result, second};
}

ConvolutionTensors<TensorType> convolution_types(const Graph& graph, const Node& node);

/// The most products that one element of the node's result sums.
std::int64_t convolution_depth(const Graph& graph, const Node& node);

/// A dense [batch, channels, ...] whose channels are its fastest axis.
TensorType channels_last(DType dtype, const Shape& shape);
/// A tensor with one channel, or one position, is both this and row-major.
bool is_channels_last(const TensorType& type);
/// Whether it is channels-last and not row-major.
bool is_only_channels_last(const TensorType& type);

/// Whether the node only copies a row-major input to channels-last, or a convolution's result back.
bool changes_memory_format(const Graph& graph, const Node& node);

/// A backward's results are called getitem_N in the file, which would not tell what their launches do.
std::string convolution_launch_name(const Graph& graph, const Node& node);

/// The tensor of this type that `convolution` computes from the other two, whose shapes the caller has
/// checked. They come in the order x, w, y.
NodeId convolve(GraphBuilder& builder, const Convolution& convolution, NodeId first, NodeId second,
                const TensorType& result);

}  // namespace fusescope
