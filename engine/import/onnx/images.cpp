// Resizing and rearranging images, and the shapes of convolutions and pools, which stay opaque.

#include <algorithm>
#include <cmath>

#include "engine/import/onnx/step.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"

namespace fusescope::onnx {
namespace {

/// Keeps the arithmetic on a window's or an image's sizes from overflowing.
constexpr std::int64_t kMaxSide = 1 << 24;

/// An attribute with `count` small numbers.
Shape window_setting(const Step& s, std::string_view name, std::size_t count, const Shape& fallback,
                     std::int64_t least) {
  Shape values = s.integers(name, fallback);
  if (values.size() != count ||
      std::ranges::any_of(values, [&](std::int64_t x) { return x < least || x > kMaxSide; })) {
    throw UserError(fmt::format("its '{}' must be {} numbers from {} to {}", name, count, least, kMaxSide));
  }
  return values;
}

/// [batch, channels, ...] after a window has slid over the first input.
Shape windowed_shape(const Step& s, std::int64_t channels, const Shape& default_kernel) {
  const Tensor& x = s.input(0);
  if (x.rank() < 3) throw UserError("it needs a tensor with at least 3 axes");
  const std::size_t n = x.shape.size() - 2;
  const Shape kernel = window_setting(s, "kernel_shape", n, default_kernel, 1);
  const Shape strides = window_setting(s, "strides", n, Shape(n, 1), 1);
  const Shape dilations = window_setting(s, "dilations", n, Shape(n, 1), 1);
  const Shape pads = window_setting(s, "pads", 2 * n, Shape(2 * n, 0), 0);
  const Shape extra = window_setting(s, "output_padding", n, Shape(n, 0), 0);
  const bool same = s.text("auto_pad").starts_with("SAME");
  Shape shape{x.shape[0], channels};
  for (std::size_t i = 0; i < n; ++i) {
    const std::int64_t size = x.shape[i + 2];
    const std::int64_t spare = pads[i] + pads[n + i] - (kernel[i] - 1) * dilations[i] - 1;
    if (s.op == "ConvTranspose") {
      check_shape({size, strides[i]});
      shape.push_back(same ? size * strides[i] : (size - 1) * strides[i] + extra[i] - spare);
    } else if (same) {
      shape.push_back(ceil_div(size, strides[i]));
    } else if (s.flag("ceil_mode") &&
               s.text("auto_pad") != "VALID") {  // but no window starts in the padding at the end
      shape.push_back(std::min(ceil_div(size + spare, strides[i]) + 1, ceil_div(size + pads[i], strides[i])));
    } else {
      shape.push_back((size + spare + strides[i]) / strides[i]);
    }
  }
  if (s.attribute("output_shape"))
    std::ranges::copy(window_setting(s, "output_shape", n, {}, 0), shape.begin() + 2);
  check_shape(shape);
  return shape;
}

Tensors convolution(const Step& s) {
  const Tensor& weights = s.input(1);
  if (weights.rank() != s.input(0).rank() || weights.rank() < 3)
    throw UserError("its weights must have as many axes as its input, and at least 3");
  const std::int64_t groups = window_setting(s, "group", 1, {1}, 1)[0];
  check_shape({weights.shape[1], groups});
  const std::int64_t channels = s.op == "ConvTranspose" ? weights.shape[1] * groups : weights.shape[0];
  const Shape shape = windowed_shape(s, channels, Shape(weights.shape.begin() + 2, weights.shape.end()));
  return s.opaque({contiguous(s.op == "ConvInteger" ? DType::I32 : s.input(0).dtype, shape)});
}

Tensors pool(const Step& s) {
  const Shape shape = windowed_shape(s, s.input(0).size(1), {});
  return s.opaque({contiguous(s.input(0).dtype, shape), contiguous(DType::I64, shape)});
}

Tensor move_blocks(const Step& s) {
  const Tensor& x = s.input(0);
  const std::int64_t block = window_setting(s, "blocksize", 1, {}, 1)[0];
  if (x.rank() != 4) throw UserError("it needs a tensor with 4 axes");
  const auto [n, c, h, w] = std::array{x.shape[0], x.shape[1], x.shape[2], x.shape[3]};
  const auto moved = [&](const Shape& parts, const Shape& order) {
    return s.call("permute", {s.tracer.reshape(x, parts), order});
  };
  const bool channels_first = s.text("mode") == "CRD";
  if (s.op == "SpaceToDepth") {
    const Shape order = channels_first ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 3, 5, 1, 2, 4};
    return s.tracer.reshape(moved({n, c, h / block, block, w / block, block}, order),
                            {n, -1, h / block, w / block});
  }
  const Tensor blocks = channels_first ? moved({n, -1, block, block, h, w}, {0, 1, 4, 2, 5, 3})
                                       : moved({n, block, block, -1, h, w}, {0, 3, 4, 1, 5, 2});
  return s.tracer.reshape(blocks, {n, -1, h * block, w * block});
}

struct ResizedAxis {
  int axis = 0;
  std::int64_t from = 0;
  std::int64_t to = 0;
  double scale = 1;
};

std::vector<ResizedAxis> resized_axes(const Step& s) {
  const Tensor& x = s.input(0);
  const bool has_sizes = s.optional_input(3) && element_count(s.input(3).shape) > 0;
  const Attribute* scales = s.attribute("scales");
  const std::vector<double> given = scales ? scales->reals
                                           : s.tracer.reals(s.input(has_sizes      ? 3
                                                                    : s.opset < 11 ? 1
                                                                                   : 2));
  const std::vector<int> axes = normalized_axes(s.integers("axes", axis_range(0, x.rank())), x.shape.size());
  if (given.size() != axes.size()) throw UserError("it needs a scale or a size for each axis");
  if (s.text("keep_aspect_ratio_policy", "stretch") != "stretch") throw aten::Unsupported();
  std::vector<ResizedAxis> resized;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto from = static_cast<double>(x.size(axes[i]));
    const double to = has_sizes ? given[i] : std::floor(from * given[i]);
    if (!(to >= 1 && to <= kMaxSide && from >= 1)) throw aten::Unsupported();
    const double scale = has_sizes ? to / from : given[i];
    if (scale != 1) resized.push_back({axes[i], x.size(axes[i]), static_cast<std::int64_t>(to), scale});
  }
  return resized;
}

/// Where in the input a position of the result lies.
double source_position(std::string_view mode, const ResizedAxis& axis, std::int64_t position) {
  const auto at = static_cast<double>(position);
  const auto last = static_cast<double>(axis.from - 1);
  if (mode == "asymmetric") return at / axis.scale;
  if (mode != "half_pixel" && axis.to == 1) return 0;
  if (mode == "align_corners") return at * last / static_cast<double>(axis.to - 1);
  return (at + 0.5) / axis.scale - 0.5;
}

double nearest_position(std::string_view mode, double at) {
  if (mode == "floor") return std::floor(at);
  if (mode == "ceil") return std::ceil(at);
  return mode == "round_prefer_ceil" ? std::floor(at + 0.5) : std::ceil(at - 0.5);
}

Tensor resize_axis(const Step& s, const Tensor& x, const ResizedAxis& axis, std::string_view transform) {
  const bool is_nearest = s.text("mode", "nearest") == "nearest";
  const std::string_view rounding = s.opset >= 11    ? s.text("nearest_mode")
                                    : axis.scale < 1 ? "ceil"
                                                     : "floor";
  Shape below;
  std::vector<float> fractions;
  for (std::int64_t i = 0; i < axis.to; ++i) {
    const double at =
        std::clamp(source_position(transform, axis, i), 0.0, static_cast<double>(axis.from - 1));
    below.push_back(static_cast<std::int64_t>(is_nearest ? nearest_position(rounding, at) : at));
    fractions.push_back(static_cast<float>(at - std::floor(at)));
  }
  const Tensor index = s.tracer.constant(below, {axis.to});
  Tensor low = s.call("index_select", {x, axis.axis, index});
  if (is_nearest) return low;
  const Tensor high =
      s.call("index_select", {x, axis.axis, s.call("clamp_max", {s.call("add", {index, 1}), axis.from - 1})});
  const Tensor weights = s.tracer.cast(s.tracer.constant(fractions, {axis.to}), x.dtype);
  return s.call("lerp", {low, high, along_axis(s, weights, axis.axis, x.rank())});
}

Tensors resize(const Step& s) {
  const std::vector<ResizedAxis> axes = resized_axes(s);
  const std::string_view mode = s.text("mode", "nearest");
  const std::string_view transform =
      s.text("coordinate_transformation_mode", s.opset < 11 ? "asymmetric" : "half_pixel");
  Tensor x = s.input(0);
  const bool is_plain = transform == "asymmetric" || transform == "align_corners" ||
                        transform == "half_pixel" || transform == "pytorch_half_pixel";
  // Each position is tabulated.
  const bool is_small = std::ranges::all_of(axes, [](const ResizedAxis& axis) { return axis.to <= 1 << 20; });
  if (is_plain && is_small && !s.flag("antialias") &&
      (mode == "nearest" || (mode == "linear" && is_float(x.dtype)))) {
    for (const ResizedAxis& axis : axes) x = resize_axis(s, x, axis, transform);
    return {x};
  }
  for (const ResizedAxis& axis : axes) x.shape[axis.axis] = axis.to;
  check_shape(x.shape);
  return s.opaque({contiguous(x.dtype, x.shape)});
}

constexpr Translation kImages[]{
    {"Conv ConvTranspose ConvInteger", convolution},
    {"MaxPool AveragePool LpPool", pool},
    {"DepthToSpace SpaceToDepth", single<move_blocks>},
    {"Resize Upsample", resize},
};

}  // namespace

std::span<const Translation> image_translations() { return kImages; }

}  // namespace fusescope::onnx
