// Convolutions and their gradients. A bias and its gradient are ordinary ops, which fuse with their
// neighbours.

#include <algorithm>
#include <utility>

#include "engine/import/aten/convolution_unfolding.h"
#include "engine/import/aten/picks.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope::aten {
namespace convolutions {
namespace {

/// A call's operands and settings. A transposed convolution's input is the y of its `convolution`.
struct Operands {
  NodeId input{};  ///< With a batch axis.
  NodeId weight{};
  Convolution convolution;
  Shape output_padding;
  bool transposed = false;
};

/// A setting with a value for each of `count` axes, or one for all.
Shape setting(const Arguments& a, std::string_view name, std::size_t count, std::int64_t least) {
  constexpr std::int64_t kLargest = 1 << 17;  // so that no product with a size overflows
  Shape values = a.has(name) ? a.integers(name) : Shape{least};
  if (values.size() == 1) values.resize(count, values[0]);
  const auto fits = [&](std::int64_t value) { return value >= least && value <= kLargest; };
  if (values.size() != count || !std::ranges::all_of(values, fits)) {
    throw UserError(fmt::format("'{}' needs {} from {} to {}, and is {}", name, counted(count, "number"),
                                least, kLargest, to_string(a.integers(name))));
  }
  return values;
}

void check_types(const TensorType& input, const TensorType& weight) {
  const std::size_t rank = weight.shape.size();
  if (rank < 3 || rank > 5)
    throw UserError(fmt::format("the weight {} needs 3 to 5 axes", to_string(weight)));
  if (input.shape.size() != rank && input.shape.size() != rank - 1) {
    throw UserError(fmt::format("with the weight {}, the input needs {} or {} axes, and is {}",
                                to_string(weight), rank - 1, rank, to_string(input)));
  }
  if (input.dtype != weight.dtype) {
    throw UserError(fmt::format("the input {} and the weight {} need the same type", to_string(input),
                                to_string(weight)));
  }
  if (!is_float(input.dtype) || is_fp8(input.dtype)) throw Unsupported();
  if (element_count(Shape(weight.shape.begin() + 2, weight.shape.end())) == 0)
    throw UserError(fmt::format("the weight {} has an empty filter", to_string(weight)));
}

void check_channels(const Shape& input, const Shape& weight, std::int64_t groups, bool transposed) {
  if (groups <= 0 || weight[0] % groups != 0)
    throw UserError(fmt::format("the weight {} cannot form {} groups", to_string(weight), groups));
  check_shape({weight[1], groups});
  const std::int64_t channels = transposed ? weight[0] : weight[1] * groups;
  if (input[1] != channels) {
    throw UserError(fmt::format("the weight {} in {} takes {}, and the input {} has {}", to_string(weight),
                                counted(groups, "group"), counted(channels, "channel"), to_string(input),
                                input[1]));
  }
}

/// From a filter's first tap to its last, along a spatial axis.
std::int64_t reach(const GraphBuilder& b, const Operands& o, std::size_t i) {
  return o.convolution.dilation[i] * (b.shape(o.weight)[i + 2] - 1);
}

// As in PyTorch, the odd zero of "same" is added to the input, which keeps the rest symmetric.
void pad_by_word(GraphBuilder& b, Operands& o, std::string_view word) {
  const Shape& stride = o.convolution.stride;
  o.convolution.padding.assign(stride.size(), 0);
  if (word == "valid") return;
  if (word != "same") throw UserError("'padding' must be numbers, 'same' or 'valid'");
  if (std::ranges::max(stride) > 1) throw UserError("padding='same' needs a stride of 1");
  for (std::size_t i = 0; i < stride.size(); ++i) {
    o.convolution.padding[i] = reach(b, o, i) / 2;
    o.input = zero_padded(b, o.input, static_cast<int>(i) + 2, 0, reach(b, o, i) % 2);
  }
}

Operands operands_of(GraphBuilder& b, const Arguments& a, bool transposed) {
  Operands o{.input = a.tensor("input"), .weight = a.tensor("weight"), .transposed = transposed};
  check_types(b.type(o.input), b.type(o.weight));
  if (b.rank(o.input) < b.rank(o.weight)) o.input = b.unsqueeze(o.input, 0);
  const std::size_t axes = b.rank(o.weight) - 2;
  o.convolution.stride = setting(a, "stride", axes, 1);
  o.convolution.dilation = setting(a, "dilation", axes, 1);
  o.convolution.groups = a.integer("groups", 1);
  o.output_padding = transposed ? setting(a, "output_padding", axes, 0) : Shape(axes, 0);
  check_channels(b.shape(o.input), b.shape(o.weight), o.convolution.groups, transposed);
  if (a.has("padding") && !a.value("padding").word().empty()) {
    pad_by_word(b, o, a.word("padding"));
  } else {
    o.convolution.padding = setting(a, "padding", axes, 0);
  }
  return o;
}

Shape output_shape(const GraphBuilder& b, const Operands& o) {
  const Convolution& c = o.convolution;
  const Shape weight = b.shape(o.weight);
  Shape shape = b.shape(o.input);
  if (shape[1] > 0) shape[1] = o.transposed ? weight[1] * c.groups : weight[0];
  for (std::size_t i = 0; i < c.stride.size(); ++i) {
    std::int64_t& size = shape[i + 2];
    const std::int64_t lost = reach(b, o, i) - 2 * c.padding[i];
    if (o.output_padding[i] >= std::max(c.stride[i], c.dilation[i]))
      throw UserError("'output_padding' must be less than the stride or the dilation");
    const std::int64_t last =
        o.transposed ? (size - 1) * c.stride[i] + lost + o.output_padding[i] : size - 1 - lost;
    if (last < 0) {
      throw UserError(
          fmt::format("the weight {} with padding {} leaves nothing of the input {} along axis {}",
                      to_string(weight), to_string(c.padding), to_string(b.shape(o.input)), i + 2));
    }
    size = (o.transposed ? last : last / c.stride[i]) + 1;
  }
  check_shape(shape);
  return shape;
}

/// PyTorch's layout for any of the call's results.
TensorType result_type(const GraphBuilder& b, const Operands& o, const Shape& shape) {
  const auto suggests_it = [&](NodeId x) {
    return b.rank(x) > 3 && b.shape(x)[1] > 1 && axis_order(b.type(x)).back() == 1 &&
           element_count(b.shape(x)) > b.shape(x)[0] * b.shape(x)[1];
  };
  const bool is_last = suggests_it(o.input) || suggests_it(o.weight);
  return (is_last ? channels_last : contiguous)(b.dtype(o.input), shape);
}

/// Applies the weight to `activation`, in the call's own direction or against it.
NodeId apply_weight(GraphBuilder& b, const Operands& o, NodeId activation, bool against, const Shape& shape) {
  Convolution convolution = o.convolution;
  const TensorType type = result_type(b, o, shape);
  if (!o.transposed && !against) return convolve_unfolded(b, convolution, activation, o.weight, type);
  if (o.transposed && against) return convolve(b, convolution, activation, o.weight, type);
  convolution.result = ConvolutionResult::InputGradient;
  return convolve(b, convolution, o.weight, activation, type);
}

NodeId plus_bias(GraphBuilder& b, NodeId y, NodeId bias) {
  const Shape shape = b.shape(y);
  if (shape[1] == 0) return y;
  if (b.shape(bias) != Shape{shape[1]} || b.dtype(bias) != b.dtype(y)) {
    throw UserError(fmt::format("the bias must be {}, and is {}",
                                to_string(contiguous(b.dtype(y), {shape[1]})), to_string(b.type(bias))));
  }
  Shape spread(shape.size() - 1, 1);
  spread[0] = shape[1];
  return b.pointwise(Pointwise::Add, {y, b.reshape(bias, spread)});
}

NodeId output_of(GraphBuilder& b, const Arguments& a, bool transposed) {
  const Operands o = operands_of(b, a, transposed);
  Shape shape = output_shape(b, o);
  NodeId y = apply_weight(b, o, o.input, false, shape);
  if (a.has("bias")) y = plus_bias(b, y, a.tensor("bias"));
  if (b.rank(a.tensor("input")) < shape.size()) shape.erase(shape.begin());
  return b.reshape(y, shape);
}

template <bool kTransposed>
Results forward(GraphBuilder& b, const Arguments& a) {
  return output_of(b, a, a.flag("transposed", kTransposed));
}

Results forward_with_relu(GraphBuilder& b, const Arguments& a) {
  Term y(b, output_of(b, a, false));
  if (a.has("z")) y = Term(b, a.tensor("z")).fma(a.operand("alpha", 1.0), y);
  return y.apply(Pointwise::Relu).node();
}

/// Its input is [time, batch, in], and its weight [taps, in, out].
Results time_major(GraphBuilder& b, const Arguments& a) {
  Operands o{.input = b.permute(a.tensor("input"), {1, 2, 0}),
             .weight = b.permute(a.tensor("weight"), {2, 1, 0}),
             .convolution = {.stride = {1}, .padding = setting(a, "pad", 1, 0), .dilation = {1}},
             .output_padding = {0}};
  check_types(b.type(o.input), b.type(o.weight));
  check_channels(b.shape(o.input), b.shape(o.weight), 1, false);
  const NodeId y = plus_bias(b, apply_weight(b, o, o.input, false, output_shape(b, o)), a.tensor("bias"));
  return row_major_copy(b, b.permute(y, {2, 0, 1}));
}

bool is_asked_for(const Arguments& a, std::size_t item) {
  if (!a.has("output_mask")) return true;
  const Value::List* mask = a.value("output_mask").as<Value::List>();
  if (!mask || mask->size() != 3) throw UserError("'output_mask' needs 3 bools");
  const bool* flag = (*mask)[item].as<bool>();
  return !flag || *flag || stated_item(a, static_cast<std::int64_t>(item));
}

Results backward(GraphBuilder& b, const Arguments& a) {
  const Operands o = operands_of(b, a, a.flag("transposed"));
  const NodeId grad = a.tensor("grad_output");
  const TensorType output = contiguous(b.dtype(o.input), output_shape(b, o));
  if (b.shape(grad) != output.shape || b.dtype(grad) != output.dtype) {
    throw UserError(fmt::format("grad_output is {}, and the convolution's result is {}",
                                to_string(b.type(grad)), to_string(output)));
  }
  Tuple results(3);
  const NodeId shared = is_asked_for(a, 0) && is_asked_for(a, 1) ? b.dense_operand(grad) : grad;
  if (is_asked_for(a, 0)) results[0] = apply_weight(b, o, shared, true, b.shape(o.input));
  if (is_asked_for(a, 1)) {
    Convolution convolution = o.convolution;
    convolution.result = ConvolutionResult::WeightGradient;
    const TensorType type = result_type(b, o, b.shape(o.weight));
    results[1] = o.transposed ? convolve(b, convolution, shared, o.input, type)
                              : convolve_unfolded(b, convolution, o.input, shared, type);
  }
  if (is_asked_for(a, 2))
    results[2] = b.reduce(Reduction::Sum, grad, axes_but(b, grad, {1}), false, output.dtype);
  return results;
}

}  // namespace
}  // namespace convolutions

const OpRows kConvolutionRows{
    {"convolution _convolution convolution_overrideable",
     "input weight bias stride padding dilation transposed output_padding groups benchmark deterministic "
     "cudnn_enabled allow_tf32",
     convolutions::forward<false>},
    {"conv1d conv2d conv3d _convolution_mode", "input weight bias stride padding dilation groups",
     convolutions::forward<false>},
    {"conv_transpose1d conv_transpose2d conv_transpose3d",
     "input weight bias stride padding output_padding groups dilation", convolutions::forward<true>},
    {"cudnn_convolution", "input weight padding stride dilation groups benchmark deterministic allow_tf32",
     convolutions::forward<false>},
    {"cudnn_convolution_transpose",
     "input weight padding output_padding stride dilation groups benchmark deterministic allow_tf32",
     convolutions::forward<true>},
    {"mkldnn_convolution", "input weight bias padding stride dilation groups", convolutions::forward<false>},
    {"cudnn_convolution_relu", "input weight bias stride padding dilation groups",
     convolutions::forward_with_relu},
    {"cudnn_convolution_add_relu", "input weight z alpha bias stride padding dilation groups",
     convolutions::forward_with_relu},
    {"conv_tbc", "input weight bias pad", convolutions::time_major},
    {"convolution_backward",
     "grad_output input weight bias_sizes stride padding dilation transposed output_padding groups "
     "output_mask",
     convolutions::backward},
};

}  // namespace fusescope::aten
