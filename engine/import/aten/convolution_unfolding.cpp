#include "engine/import/aten/convolution_unfolding.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "engine/import/aten/picks.h"
#include "engine/support/numbers.h"

namespace fusescope::aten {
namespace {

constexpr std::int64_t kChannelAlignment = 8;

struct Unfolding {
  int first_axis = 0;         ///< The taps along this axis and the later ones become channels.
  std::int64_t channels = 0;  ///< With the zeros that align them.
};

std::int64_t count_from(const Shape& shape, int axis) {
  return element_count(Shape(shape.begin() + axis, shape.end()));
}

/// AOTAutograd's name for the inputs of a graph that saves its activations, or frees them.
bool is_training(const Graph& graph) {
  return !graph.inputs.empty() && graph[graph.inputs[0]].name.starts_with("primals_");
}

/// The elements that the copy may have. cuDNN would make a padded one itself, and a greater one must not set
/// the graph's peak.
double room_for_copy(const Graph& graph, ConvolutionResult result, const Shape& x, const Shape& y) {
  const auto count = [](const Shape& shape) { return static_cast<double>(element_count(shape)); };
  const double room = std::max(count(x) / static_cast<double>(x[1]) * kChannelAlignment,
                               count(y) / (is_training(graph) ? 1 : 2));
  if (result != ConvolutionResult::WeightGradient) return room;
  double freed = 0;  // it should fit where a saved tensor was
  for (const NodeId input : graph.inputs) freed = std::max(freed, count(graph[input].type.shape));
  return std::min(room, freed);
}

/// A rewrite makes a matmul of those.
bool has_aligned_patches(const Convolution& c, const Shape& w) {
  return std::ranges::equal(c.stride, Shape(w.begin() + 2, w.end())) && std::ranges::max(c.padding) == 0 &&
         std::ranges::max(c.dilation) == 1 && count_from(w, 1) % kChannelAlignment == 0;
}

std::optional<Unfolding> unfolding_for(const Graph& graph, const Convolution& c,
                                       const ConvolutionTensors<Shape>& shapes) {
  constexpr std::int64_t kFastAlignment = 32;
  constexpr double kLeastProducts = 0x1p27;  // with fewer, it saves less than the copies' launches take
  const auto& [x, w, y] = shapes;
  const auto count = [](const Shape& shape) { return static_cast<double>(element_count(shape)); };
  if (c.groups > 1 || x[1] >= kChannelAlignment || has_aligned_patches(c, w) ||
      count(y) * static_cast<double>(count_from(w, 1)) < kLeastProducts)
    return std::nullopt;
  const double room = room_for_copy(graph, c.result, x, y);
  for (int axis = 2; axis < std::ssize(x) && count_from(w, axis) > 1; ++axis) {
    const double positions =
        count(x) / static_cast<double>(x[1] * count_from(x, axis)) * static_cast<double>(count_from(y, axis));
    const std::int64_t channels =
        round_up(x[1] * count_from(w, axis), axis == 2 ? kChannelAlignment : kFastAlignment);
    if (positions * static_cast<double>(channels) <= room) return Unfolding{axis, channels};
  }
  return std::nullopt;
}

/// x with `axis` replaced by two: the windows, and the taps of each. The zeros after it reach to `spare` more
/// taps, which shows the index of a channel that only aligns the others to be in range.
NodeId windows_along(GraphBuilder& b, NodeId x, int axis, const Convolution& c, int spatial,
                     std::int64_t count, std::int64_t taps, std::int64_t spare) {
  const std::int64_t stride = c.stride[spatial];
  const std::int64_t padding = c.padding[spatial];
  const std::int64_t dilation = c.dilation[spatial];
  const bool are_adjacent = dilation == 1 && stride == taps;
  x = zero_padded(b, x, axis, padding, padding + (are_adjacent ? 0 : spare * dilation));
  const Shape shape = b.shape(x);
  if (are_adjacent)
    return b.reshape(b.slice(x, axis, 0, count * taps), with_axes(shape, axis, {count, taps}));
  // Repeated end to end and cut into longer rows, the axis starts one tap later in each. A gather would check
  // every index.
  const std::int64_t size = shape[axis];
  const std::int64_t longer = size + dilation;
  const std::int64_t repeats = ceil_div(taps * longer, size);
  x = b.expand(b.unsqueeze(x, axis), with_axes(shape, axis, {repeats, size}));
  x = b.slice(b.reshape(x, with_axes(shape, axis, {repeats * size})), axis, 0, taps * longer);
  x = b.reshape(x, with_axes(shape, axis, {taps, longer}));
  return b.transpose(b.slice(x, axis + 1, 0, count, stride), axis, axis + 1);
}

/// [a, channels, ...] with the axes `taps` merged into its channels, as their slower part.
NodeId with_taps_as_channels(GraphBuilder& b, NodeId x, const std::vector<int>& taps, Shape shape,
                             const Unfolding& unfolding) {
  std::vector<int> order = axes_but(b, x, taps);
  order.insert(order.begin() + 1, taps.begin(), taps.end());
  shape[1] = 1;
  shape[1] = element_count(b.shape(x)) / element_count(shape);
  const NodeId merged = b.reshape(b.permute(x, order), shape);
  return zero_padded(b, merged, 1, 0, unfolding.channels - shape[1]);
}

NodeId unfolded_input(GraphBuilder& b, NodeId x, const Convolution& c,
                      const ConvolutionTensors<Shape>& shapes, const Unfolding& unfolding) {
  Shape shape = shapes.x;
  std::vector<int> taps;
  for (int axis = unfolding.first_axis; axis < std::ssize(shape); ++axis) {
    shape[axis] = shapes.y[axis];
    const std::int64_t spare =
        taps.empty()
            ? ceil_div(unfolding.channels, shapes.w[1] * count_from(shapes.w, axis + 1)) - shapes.w[axis]
            : 0;
    x = windows_along(b, x, axis + static_cast<int>(taps.size()), c, axis - 2, shape[axis], shapes.w[axis],
                      spare);
    taps.push_back(axis + static_cast<int>(taps.size()) + 1);
  }
  const NodeId unfolded = b.with_role(b.copy(with_taps_as_channels(b, x, taps, shape, unfolding)), "windows");
  b.prefer_strides(unfolded, channels_last(b.dtype(x), b.shape(unfolded)).strides);
  return unfolded;
}

/// The gradient of the weight, from that of its unfolded form.
NodeId folded_weight(GraphBuilder& b, NodeId unfolded, const TensorType& type, const Unfolding& unfolding) {
  const Shape& w = type.shape;
  std::vector<int> order(w.size());  // of the weight's axes, as they stand in the unfolded one
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.begin() + unfolding.first_axis, order.end());
  Shape shape;
  std::vector<int> back(w.size());
  for (int i = 0; i < std::ssize(w); ++i) {
    shape.push_back(w[order[i]]);
    back[order[i]] = i;
  }
  const NodeId used = b.slice(unfolded, 1, 0, w[1] * count_from(w, unfolding.first_axis));
  const NodeId folded = b.copy(b.permute(b.reshape(used, shape), back));
  b.prefer_strides(folded, type.strides);
  return folded;
}

}  // namespace

NodeId convolve_unfolded(GraphBuilder& builder, const Convolution& convolution, NodeId first, NodeId second,
                         const TensorType& result) {
  const ConvolutionTensors<Shape> shapes =
      by_role(convolution.result, builder.shape(first), builder.shape(second), result.shape);
  builder.call().convolution = {convolution, shapes.w};
  const bool may_gain = is_half(result.dtype) && convolution.result != ConvolutionResult::InputGradient &&
                        element_count(shapes.x) > 0;
  const std::optional<Unfolding> unfolding =
      may_gain ? unfolding_for(builder.graph(), convolution, shapes) : std::nullopt;
  if (!unfolding) return convolve(builder, convolution, first, second, result);

  const NodeId x = unfolded_input(builder, first, convolution, shapes, *unfolding);
  Convolution rest = convolution;
  Shape filter = shapes.w;
  filter[1] = unfolding->channels;
  for (int axis = unfolding->first_axis; axis < std::ssize(filter); ++axis) {
    filter[axis] = rest.stride[axis - 2] = rest.dilation[axis - 2] = 1;
    rest.padding[axis - 2] = 0;
  }
  if (convolution.result == ConvolutionResult::WeightGradient) {
    const NodeId gradient = convolve(builder, rest, x, second, channels_last(result.dtype, filter));
    return folded_weight(builder, gradient, result, *unfolding);
  }
  const std::vector<int> taps = axes_from(builder, second, unfolding->first_axis);
  return convolve(builder, rest, x, with_taps_as_channels(builder, second, taps, filter, *unfolding), result);
}

}  // namespace fusescope::aten
