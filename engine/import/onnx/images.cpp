// Convolving and rearranging images.

#include <algorithm>
#include <array>

#include "engine/import/onnx/step.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"

namespace fusescope::onnx {
namespace {

/// How a convolution's filter slides, with its padding worked out.
struct Sliding {
  Shape strides;
  Shape dilations;
  Shape before;
  Shape after;  ///< Less ConvTranspose's output_padding, so it may be negative.
  Shape both;   ///< As much as ATen's symmetric padding can take.
};

Sliding sliding_of(const Step& s, const Tensor& x, const Tensor& weights) {
  if (weights.rank() != x.rank() || weights.rank() < 3)
    throw UserError("its weights must have as many axes as its input, and at least 3");
  if (weights.rank() > 5) throw aten::Unsupported();
  const Shape filter(weights.shape.begin() + 2, weights.shape.end());
  const std::size_t n = filter.size();
  if (window_setting(s, "kernel_shape", n, filter, 1) != filter)
    throw UserError(fmt::format("its 'kernel_shape' must be that of its weights, {}", to_string(filter)));
  Sliding sliding{window_setting(s, "strides", n, Shape(n, 1), 1),
                  window_setting(s, "dilations", n, Shape(n, 1), 1)};
  const Shape pads = window_setting(s, "pads", 2 * n, Shape(2 * n, 0), 0);
  const Shape extra = window_setting(s, "output_padding", n, Shape(n, 0), 0);
  const bool has_shape = s.attribute("output_shape") != nullptr;
  const std::string_view mode = s.text("auto_pad");
  for (std::size_t i = 0; i < n; ++i) {
    const std::int64_t size = x.shape[i + 2];
    const std::int64_t stride = sliding.strides[i];
    const std::int64_t reach = (filter[i] - 1) * sliding.dilations[i] + 1;
    check_shape({size, stride});
    std::int64_t total = pads[i] + pads[n + i];
    std::int64_t before = pads[i];
    if (has_shape || mode.starts_with("SAME")) {
      const std::int64_t wanted = has_shape ? window_setting(s, "output_shape", n, {}, 0)[i] : size * stride;
      total = s.op == "ConvTranspose"
                  ? (size - 1) * stride + extra[i] + reach - wanted
                  : std::max<std::int64_t>((ceil_div(size, stride) - 1) * stride + reach - size, 0);
      before = std::max<std::int64_t>(mode == "SAME_UPPER" ? total / 2 : total - total / 2, 0);
    }
    sliding.before.push_back(before);
    sliding.after.push_back(total - before - extra[i]);
    sliding.both.push_back(std::max<std::int64_t>(std::min(before, sliding.after.back()), 0));
  }
  return sliding;
}

/// x with the rest of the padding added, or with a `sign` of -1 cut off.
Tensor with_uneven_padding(const Step& s, const Tensor& x, const Sliding& sliding, std::int64_t sign) {
  Shape amounts;
  for (std::size_t i = sliding.both.size(); i-- > 0;) {
    amounts.push_back(sign * (sliding.before[i] - sliding.both[i]));
    amounts.push_back(sign * (sliding.after[i] - sliding.both[i]));
  }
  return amounts == Shape(amounts.size(), 0) ? x : s.call("constant_pad_nd", {x, amounts, false});
}

Tensor convolved(const Step& s, const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias) {
  const Sliding sliding = sliding_of(s, x, weights);
  return s.call("convolution", {with_uneven_padding(s, x, sliding, 1), weights, bias, sliding.strides,
                                sliding.both, sliding.dilations, false, Shape{0}, s.count("group", 1)});
}

Tensor convolution(const Step& s) { return convolved(s, s.input(0), s.input(1), s.optional_input(2)); }

Tensor transposed_convolution(const Step& s) {
  Sliding sliding = sliding_of(s, s.input(0), s.input(1));
  Shape extra;
  for (std::size_t i = 0; i < sliding.both.size(); ++i) {
    sliding.both[i] = sliding.before[i];
    extra.push_back(
        std::clamp<std::int64_t>(sliding.before[i] - sliding.after[i], 0, sliding.strides[i] - 1));
    if (sliding.before[i] - sliding.after[i] > extra[i])
      sliding.both[i] = std::max<std::int64_t>(sliding.after[i] + extra[i], 0);
    sliding.after[i] += extra[i];
  }
  const Tensor whole =
      s.call("convolution", {s.input(0), s.input(1), std::optional<Tensor>(), sliding.strides, sliding.both,
                             sliding.dilations, true, extra, s.count("group", 1)});
  const Tensor y = with_uneven_padding(s, whole, sliding, -1);
  const std::optional<Tensor> bias = s.optional_input(2);
  return bias ? s.call("add", {y, along_axis(s, *bias, 1, y.rank())}) : y;
}

// Sums of products of bytes are exact in f64.
Tensor integer_convolution(const Step& s) {
  const auto centered = [&](std::size_t position) {
    Tensor x = s.tracer.cast(s.input(position), DType::F64);
    const std::optional<Tensor> zero = s.optional_input(position + 2);
    if (!zero) return x;
    return s.call("sub", {x, zero->rank() == 1 ? along_axis(s, *zero, 0, x.rank()) : *zero});
  };
  const Tensor x = centered(0);
  return s.tracer.cast(convolved(s, x, centered(1), std::nullopt), DType::I32);
}

/// ONNX Runtime's convolution with a sum and an activation.
Tensor fused_convolution(const Step& s) {
  Tensor y = convolution(s);
  if (const std::optional<Tensor> addend = s.optional_input(3)) y = s.call("add", {y, *addend});
  const std::string_view activation = s.text("activation");
  if (activation.empty()) return y;
  if (activation == "Relu") return s.call("relu", {y});
  if (activation == "Tanh") return s.call("tanh", {y});
  if (activation == "Sigmoid") return s.call("sigmoid", {y});
  const Attribute* given = s.attribute("activation_params");
  const std::vector<double> p = given ? given->reals : std::vector<double>();
  if (activation == "LeakyRelu" && p.size() == 1) return s.call("leaky_relu", {y, p[0]});
  if (activation == "Clip" && p.size() == 2) return s.call("clamp", {y, p[0], p[1]});
  if (activation == "HardSigmoid" && p.size() == 2)
    return s.call("clamp", {s.call("add", {s.call("mul", {y, p[0]}), p[1]}), 0.0, 1.0});
  throw aten::Unsupported();
}

Tensor move_blocks(const Step& s) {
  const Tensor& x = s.input(0);
  const std::int64_t block = window_setting(s, "blocksize", 1, {}, 1)[0];
  if (x.rank() != 4) throw UserError("it needs a tensor with 4 axes");
  const auto [n, c, h, w] = std::array{x.shape[0], x.shape[1], x.shape[2], x.shape[3]};
  const auto moved = [&](const Shape& parts, const Shape& order) {
    return s.call("permute", {s.tracer.reshape(x, parts), order});
  };
  check_shape({std::max({c, h, w}), block, block});
  const bool channels_first = s.text("mode") == "CRD";
  if (s.op == "SpaceToDepth") {
    const Shape order = channels_first ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 3, 5, 1, 2, 4};
    return s.tracer.reshape(moved({n, c, h / block, block, w / block, block}, order),
                            {n, c * block * block, h / block, w / block});
  }
  const std::int64_t depth = c / (block * block);
  const Tensor blocks = channels_first ? moved({n, depth, block, block, h, w}, {0, 1, 4, 2, 5, 3})
                                       : moved({n, block, block, depth, h, w}, {0, 3, 4, 1, 5, 2});
  return s.tracer.reshape(blocks, {n, depth, h * block, w * block});
}

Tensor columns_to_image(const Step& s) {
  const Shape image = s.tracer.integers(s.input(1));
  if (image.size() != 2) throw aten::Unsupported();
  check_shape(image);
  const Shape pads = window_setting(s, "pads", 4, Shape(4, 0), 0);
  const Shape padded{image[0] + pads[0] + pads[2], image[1] + pads[1] + pads[3]};
  const Tensor whole = s.call("col2im", {s.input(0), padded, s.tracer.integers(s.input(2)),
                                         window_setting(s, "dilations", 2, {1, 1}, 1), Shape{0, 0},
                                         window_setting(s, "strides", 2, {1, 1}, 1)});
  return s.call("constant_pad_nd", {whole, Shape{-pads[1], -pads[3], -pads[0], -pads[2]}, false});
}

Tensor grid_sample(const Step& s) {
  // As ATen numbers them. Before opset 20, two of the modes started with "bi".
  constexpr std::array<std::string_view, 3> kModes{"linear", "nearest", "cubic"};
  constexpr std::array<std::string_view, 3> kPaddings{"zeros", "border", "reflection"};
  std::string_view mode = s.text("mode", "linear");
  if (mode.starts_with("bi")) mode.remove_prefix(2);
  const Tensor& x = s.input(0);
  if (!is_float(x.dtype) || x.rank() < 4 || x.rank() > 5) throw aten::Unsupported();
  const DType dtype = promote_types(x.dtype, s.input(1).dtype);
  return s.call("grid_sampler",
                {s.tracer.cast(x, dtype), s.tracer.cast(s.input(1), dtype), number_among(kModes, mode),
                 number_among(kPaddings, s.text("padding_mode", "zeros")), s.flag("align_corners")});
}

Tensor affine_grid(const Step& s) {
  return s.call("affine_grid_generator",
                {s.input(0), s.tracer.integers(s.input(1)), s.flag("align_corners")});
}

}  // namespace

const Translations kImageTranslations{
    {"Conv", single<convolution>},
    {"ConvTranspose", single<transposed_convolution>},
    {"ConvInteger", single<integer_convolution>},
    {"com.microsoft::FusedConv", single<fused_convolution>},
    {"DepthToSpace SpaceToDepth", single<move_blocks>},
    {"Col2Im", single<columns_to_image>},
    {"GridSample", rounded_once<grid_sample>},
    {"AffineGrid", single<affine_grid>},
};

}  // namespace fusescope::onnx
