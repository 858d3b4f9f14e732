// Ops that change the size of an image's axes.

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/import/aten/picks.h"
#include "engine/import/aten/pooling_windows.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

/// What happens to one axis.
struct Resizing {
  int axis = 0;
  std::int64_t old_size = 0;
  std::int64_t size = 0;
  double step = 0;  ///< Between the results, in elements of the operand.

  bool repeats() const {
    return size % old_size == 0 && step == static_cast<double>(old_size) / static_cast<double>(size);
  }
};

// One for each axis after the batch and the channels. Their scales come as a list, or as an argument each.
std::vector<Resizing> resizings_of(const Shape& from, const Arguments& a) {
  const Value::List* factors = a.has("scales") ? a.value("scales").as<Value::List>() : nullptr;
  const Shape sizes = a.has("output_size") ? a.integers("output_size") : Shape{};
  const std::size_t count = factors ? factors->size() : sizes.size();
  if (count + 2 != from.size() || count > 3 || (factors && !sizes.empty())) {
    throw UserError(fmt::format("each spatial axis of {} needs a size or a scale", to_string(from)));
  }
  check_shape(from);
  check_shape(sizes);
  constexpr std::string_view kScaleNames[]{"scales", "second_scale", "third_scale"};
  std::vector<Resizing> resizings;
  for (std::size_t i = 0; i < count; ++i) {
    const double* listed = factors ? (*factors)[i].as<double>() : nullptr;
    const double factor = listed ? *listed : factors ? -1 : a.real(kScaleNames[i], 0);
    const auto old_size = static_cast<double>(from[i + 2]);
    if (old_size == 0 || ((factors || factor > 0) && !(factor > 0x1p-18 && factor < 0x1p18)))
      throw Unsupported();
    const std::int64_t size = factors ? static_cast<std::int64_t>(old_size * factor) : sizes[i];
    if (size == 0 || std::max(size, from[i + 2]) > std::numeric_limits<std::int32_t>::max())
      throw Unsupported();
    double step = factor > 0 ? 1 / factor : old_size / static_cast<double>(size);
    if (a.flag("align_corners")) step = size > 1 ? (old_size - 1) / static_cast<double>(size - 1) : 0;
    resizings.push_back({static_cast<int>(i) + 2, from[i + 2], size, step});
  }
  return resizings;
}

// On small or channels-last images, PyTorch's CPU kernel ignores the scale of an axis whose size stays or
// doubles. That matters only for a scale that differs from 1 or 2 by less than a pixel's worth.
std::vector<Resizing> nearest_resizings(const TensorType& image, const Arguments& a, bool centered) {
  std::vector<Resizing> resizings = resizings_of(image.shape, a);
  const bool is_small = resizings.size() == 2 && resizings[0].size + resizings[1].size <= 128;
  const bool is_channels_last = resizings.size() > 1 && image.shape[1] > 3 && axis_order(image).back() == 1;
  if (centered || !(is_small || is_channels_last)) return resizings;
  for (Resizing& one : resizings) {
    if (one.size == one.old_size || one.size == 2 * one.old_size)
      one.step = one.size == one.old_size ? 1 : 0.5;
  }
  return resizings;
}

// As in PyTorch, a channels-last image stays so, which also keeps a kernel's loads whole vectors.
NodeId in_format_of(GraphBuilder& b, NodeId result, NodeId image) {
  if (b.shape(image)[1] > 1 && b.type(image).strides[1] == 1)
    b.prefer_strides(result, dense(b.dtype(result), b.shape(result), axis_order(b.type(image))).strides);
  return result;
}

// A result's position is its corner, or if `centered` its middle.
NodeId nearest_sources(GraphBuilder& b, const Resizing& resizing, bool centered) {
  const Term position = Term(b, b.iota(DType::I32, resizing.size)) + (centered ? 0.5 : 0.0);
  const Term source(b, (position * resizing.step).to(DType::I32));
  return source.apply(Pointwise::Minimum, resizing.old_size - 1).node();
}

template <bool kCentered>
Results upsample_nearest(GraphBuilder& b, const Arguments& a) {
  NodeId x = a.tensor();
  for (const Resizing& resizing : nearest_resizings(b.type(x), a, kCentered)) {
    const auto [axis, old_size, size, step] = resizing;
    const Shape shape = b.shape(x);
    if (resizing.repeats()) {
      const NodeId repeated =
          b.expand(b.unsqueeze(x, axis + 1), with_axes(shape, axis, {old_size, size / old_size}));
      x = b.reshape(repeated, with_axes(shape, axis, {size}));
    } else {
      x = take(b, x, axis, nearest_sources(b, resizing, kCentered));
    }
  }
  return in_format_of(b, b.copy(x), a.tensor());
}

// The type of the image whose gradient a call asks for.
TensorType resized_image(const GraphBuilder& b, const Arguments& a) {
  const NodeId grad = a.tensor("grad_output");
  const Shape shape = a.integers("input_size");
  if (shape.size() != b.rank(grad)) throw UserError("the gradient needs as many axes as the input");
  check_shape(shape);
  return dense(float_type(b, grad), shape, axis_order(b.type(grad)));
}

template <bool kCentered>
Results upsample_nearest_backward(GraphBuilder& b, const Arguments& a) {
  const TensorType image = resized_image(b, a);
  NodeId grad = a.tensor("grad_output");
  std::vector<Sweep> runs;
  for (const Resizing& resizing : nearest_resizings(image, a, kCentered)) {
    const auto [axis, old_size, size, step] = resizing;
    if (b.shape(grad)[axis] != size)
      throw UserError(fmt::format("axis {} of the gradient must have the output's size, {}", axis, size));
    if (resizing.repeats()) {
      const std::int64_t times = size / old_size;
      runs.push_back({.axis = axis - static_cast<int>(b.rank(grad)),
                      .size = size,
                      .count = old_size,
                      .step = times,
                      .width = times});
    } else {
      grad = summed_at(b, b.widen(grad), axis, nearest_sources(b, resizing, kCentered), old_size);
    }
  }
  const Windows windows(b, runs, b.rank(grad));
  return windows.combined(Reduction::Sum, windows.pieces(grad, false), compute_type(image.dtype))
      .to(image.dtype);
}

/// Where each result lies among the operand's elements.
struct Sources {
  Term position;
  Term below;  ///< That rounded down, as i32.
};

// `below` is computed in fixed point. With floats, the check could not tell which of two elements a result
// starts from when it lies on one, though either gives the same value.
Sources sources_of(GraphBuilder& b, const Resizing& resizing, DType dtype, bool centered) {
  const double step = dtype == DType::F32 ? static_cast<float>(resizing.step) : resizing.step;
  const double first = centered ? (step - 1) / 2 : 0;
  const int digits = 60 - std::ilogb(step * static_cast<double>(resizing.size + 1) + 1);
  const auto fixed = [&](double value) { return static_cast<std::int64_t>(std::ldexp(value, digits)); };
  const Term exact(b, b.iota(DType::I64, resizing.size, fixed(first), fixed(step)));
  const Term below(b, exact.apply(Pointwise::ShiftRight, std::int64_t{digits}).to(DType::I32));
  const Term position(b, b.cast(b.iota(DType::I32, resizing.size), dtype));
  return {centered ? (position + 0.5).fma(step, -0.5) : position * step, below};
}

Shape spread_along(const GraphBuilder& b, NodeId x, int axis, Shape sizes) {
  sizes.resize(sizes.size() + b.rank(x) - axis - 1, 1);
  return sizes;
}

Results upsample_linear(GraphBuilder& b, const Arguments& a) {
  if (!is_float(b.dtype(a.tensor()))) throw Unsupported();
  Term x = wide(b, a.tensor());
  for (const Resizing& resizing : resizings_of(b.shape(x.node()), a)) {
    const auto [axis, old_size, size, step] = resizing;
    if (size == old_size) continue;
    const Sources sources = sources_of(b, resizing, b.dtype(x.node()), !a.flag("align_corners"));
    const auto neighbour = [&](const Term& index) {
      return Term(b, take(b, x.node(), resizing.axis, index.clamp(false, resizing.old_size - 1).node()));
    };
    const Term low = neighbour(sources.below);
    const Term high = neighbour(sources.below + std::int64_t{1});
    const NodeId share =
        b.reshape((sources.position - sources.below).node(), spread_along(b, x.node(), axis, {size}));
    x = (high - low).fma(share, low);
  }
  return in_format_of(b, x.node() == a.tensor() ? b.copy(x.node()) : x.to(b.dtype(a.tensor())), a.tensor());
}

struct Filter {
  bool is_cubic = false;
  bool antialiases = false;  ///< When the image shrinks, the filter widens to cover all of it.

  bool skips(const Resizing& resizing) const {
    return resizing.size == resizing.old_size && (!is_cubic || antialiases || resizing.step == 1);
  }
};

/// The elements that each result is mixed from, and their weights. Both are [result, tap].
struct Taps {
  NodeId index{};
  NodeId weight{};
};

Taps taps_of(GraphBuilder& b, const Resizing& resizing, DType dtype, Filter filter, const Arguments& a) {
  using enum Pointwise;
  const Sources sources = sources_of(b, resizing, dtype, filter.antialiases || !a.flag("align_corners"));
  const double stretch = filter.antialiases ? std::max(resizing.step, 1.0) : 1;
  const auto reach = static_cast<std::int64_t>(std::ceil(filter.is_cubic ? 2 * stretch : stretch));
  const Term steps(b, b.iota(DType::I32, 2 * reach, 1 - reach));
  const Term index = steps + b.unsqueeze(sources.below.node(), 1);
  const Term distance = (Term(b, b.unsqueeze(sources.position.node(), 1)) - index) * (1 / stretch);
  Term weight = filter.is_cubic ? cubic_weight(distance, filter.antialiases ? -0.5 : -0.75)
                                : distance.apply(Abs).subtracted_from(1.0).apply(Relu);
  const Term inside = index.clamp(false, resizing.old_size - 1);
  if (filter.antialiases) {  // what lies beyond the edge does not count
    weight = inside.apply(Eq, index).where(weight, 0.0);
    const Term total = weight.reduce(Reduction::Sum, {1});
    weight = weight / total.apply(Eq, 0.0).where(1.0, total);
  }
  return {inside.node(), weight.node()};
}

// A few taps are added one by one, which fuses as a pointwise op does.
Term filtered(GraphBuilder& b, const Term& x, int axis, const Taps& taps) {
  constexpr std::int64_t kMostUnrolled = 4;
  const Shape shape = b.shape(taps.index);
  if (shape[1] > kMostUnrolled) {
    const Term values(b, take(b, x.node(), axis, taps.index));
    return (values * b.reshape(taps.weight, spread_along(b, x.node(), axis, shape)))
        .reduce(Reduction::Sum, {axis + 1}, false);
  }
  std::optional<Term> sum;
  for (std::int64_t tap = 0; tap < shape[1]; ++tap) {
    const Term value(b, take(b, x.node(), axis, b.select(taps.index, 1, tap)));
    const NodeId weight =
        b.reshape(b.select(taps.weight, 1, tap), spread_along(b, x.node(), axis, {shape[0]}));
    sum = sum ? value.fma(weight, *sum) : value * weight;
  }
  return sum.value();
}

template <Filter kFilter>
Results resample(GraphBuilder& b, const Arguments& a) {
  if (!is_float(b.dtype(a.tensor()))) throw Unsupported();
  Term x = wide(b, a.tensor());
  for (const Resizing& resizing : resizings_of(b.shape(x.node()), a)) {
    if (!kFilter.skips(resizing))
      x = filtered(b, x, resizing.axis, taps_of(b, resizing, b.dtype(x.node()), kFilter, a));
  }
  return in_format_of(b, x.node() == a.tensor() ? b.copy(x.node()) : x.to(b.dtype(a.tensor())), a.tensor());
}

template <Filter kFilter>
Results resample_backward(GraphBuilder& b, const Arguments& a) {
  const TensorType image = resized_image(b, a);
  NodeId grad = b.widen(a.tensor("grad_output"));
  for (const Resizing& resizing : resizings_of(image.shape, a)) {
    if (kFilter.skips(resizing)) continue;
    const Taps taps = taps_of(b, resizing, b.dtype(grad), kFilter, a);
    const Term weights(b, b.reshape(taps.weight, spread_along(b, grad, resizing.axis, b.shape(taps.weight))));
    const Term parts = weights * b.unsqueeze(grad, resizing.axis + 1);
    grad = summed_at(b, parts.node(), resizing.axis, taps.index, resizing.old_size);
  }
  return grad == a.tensor("grad_output") ? b.copy(grad) : b.cast(grad, image.dtype);
}

// Moves squares of pixels out of the channels, or with `kIntoChannels` into them.
template <bool kIntoChannels>
Results shuffle_pixels(GraphBuilder& b, const Arguments& a) {
  const Shape from = b.shape(a.tensor());
  const std::int64_t side = a.integer("factor");
  if (from.size() < 3 || side <= 0 || side > 1 << 15)
    throw UserError(fmt::format("{} has no squares of side {}", to_string(from), side));
  Shape to(from.begin(), from.end() - 3);
  const std::int64_t batch = element_count(to);
  const std::int64_t channels = from.end()[-3] / (kIntoChannels ? 1 : side * side);
  const std::int64_t height = from.end()[-2] / (kIntoChannels ? side : 1);
  const std::int64_t width = from.back() / (kIntoChannels ? side : 1);
  const NodeId moved =
      kIntoChannels
          ? b.permute(b.reshape(a.tensor(), {batch, channels, height, side, width, side}), {0, 1, 3, 5, 2, 4})
          : b.permute(b.reshape(a.tensor(), {batch, channels, side, side, height, width}),
                      {0, 1, 4, 2, 5, 3});
  const Shape image = kIntoChannels ? Shape{channels * side * side, height, width}
                                    : Shape{channels, height * side, width * side};
  to.insert(to.end(), image.begin(), image.end());
  return b.copy(b.reshape(moved, to));
}

constexpr std::string_view kNearestParameters = "self output_size scales second_scale third_scale";
constexpr std::string_view kNearestGradient =
    "grad_output output_size input_size scales second_scale third_scale";
constexpr std::string_view kFilterParameters =
    "self output_size align_corners scales second_scale third_scale";
constexpr std::string_view kFilterGradient =
    "grad_output output_size input_size align_corners scales second_scale third_scale";

constexpr Filter kLinearFilter;
constexpr Filter kCubicFilter{.is_cubic = true};
constexpr Filter kWideLinearFilter{.antialiases = true};
constexpr Filter kWideCubicFilter{.is_cubic = true, .antialiases = true};

}  // namespace

const OpRows kResamplingRows{
    {"upsample_nearest1d upsample_nearest2d upsample_nearest3d", kNearestParameters, upsample_nearest<false>},
    {"_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d", kNearestParameters,
     upsample_nearest<true>},
    {"upsample_linear1d upsample_bilinear2d upsample_trilinear3d", kFilterParameters, upsample_linear},
    {"upsample_bicubic2d", kFilterParameters, resample<kCubicFilter>},
    {"_upsample_bilinear2d_aa", kFilterParameters, resample<kWideLinearFilter>},
    {"_upsample_bicubic2d_aa", kFilterParameters, resample<kWideCubicFilter>},
    {"upsample_nearest1d_backward upsample_nearest2d_backward upsample_nearest3d_backward", kNearestGradient,
     upsample_nearest_backward<false>},
    {"_upsample_nearest_exact1d_backward _upsample_nearest_exact2d_backward "
     "_upsample_nearest_exact3d_backward",
     kNearestGradient, upsample_nearest_backward<true>},
    {"upsample_linear1d_backward upsample_bilinear2d_backward upsample_trilinear3d_backward", kFilterGradient,
     resample_backward<kLinearFilter>},
    {"upsample_bicubic2d_backward", kFilterGradient, resample_backward<kCubicFilter>},
    {"_upsample_bilinear2d_aa_backward", kFilterGradient, resample_backward<kWideLinearFilter>},
    {"_upsample_bicubic2d_aa_backward", kFilterGradient, resample_backward<kWideCubicFilter>},
    {"pixel_shuffle", "self factor", shuffle_pixels<false>},
    {"pixel_unshuffle", "self factor", shuffle_pixels<true>},
};

}  // namespace fusescope::aten
