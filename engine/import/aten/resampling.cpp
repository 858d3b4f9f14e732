// Ops that change the size of an image's axes.

#include <algorithm>

#include "engine/import/aten/picks.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

struct Resizing {
  std::int64_t size = 0;
  double step = 0;  ///< Between the results, in elements of the operand.
};

// One for each axis after the batch and the channels. Their scales come as a list, or as an argument each.
std::vector<Resizing> resizings_of(const Shape& from, const Arguments& a) {
  const Value::List* factors = a.has("scales") ? a.value("scales").as<Value::List>() : nullptr;
  const Shape sizes = a.has("output_size") ? a.integers("output_size") : Shape{};
  const std::size_t count = factors ? factors->size() : sizes.size();
  if (count + 2 != from.size() || count > 3 || (factors && !sizes.empty())) {
    throw UserError(fmt::format("each spatial axis of {} needs a size or a scale", to_string(from)));
  }
  constexpr std::string_view kScaleNames[]{"scales", "second_scale", "third_scale"};
  std::vector<Resizing> resizings;
  for (std::size_t i = 0; i < count; ++i) {
    const double* listed = factors ? (*factors)[i].as<double>() : nullptr;
    if (from[i + 2] == 0 || (factors && !(listed && *listed > 0 && *listed < 0x1p18))) throw Unsupported();
    const double factor = listed ? *listed : a.real(kScaleNames[i], 0);
    const auto old_size = static_cast<double>(from[i + 2]);
    const std::int64_t size = factors ? static_cast<std::int64_t>(old_size * factor) : sizes[i];
    resizings.push_back({size, factor > 0 ? 1 / factor : old_size / static_cast<double>(size)});
  }
  return resizings;
}

// A result's position is its corner, or with `kCentered` its middle.
template <bool kCentered>
Results upsample_nearest(GraphBuilder& b, const Arguments& a) {
  NodeId x = a.tensor();
  int axis = 1;
  for (const auto& [size, step] : resizings_of(b.shape(x), a)) {
    const Shape shape = b.shape(x);
    const std::int64_t old_size = shape[++axis];
    if (size % old_size == 0 && step == static_cast<double>(old_size) / static_cast<double>(size)) {
      const NodeId repeated =
          b.expand(b.unsqueeze(x, axis + 1), with_axes(shape, axis, {old_size, size / old_size}));
      x = b.reshape(repeated, with_axes(shape, axis, {size}));
      continue;
    }
    const Term position = Term(b, b.iota(DType::I32, size)) + (kCentered ? 0.5 : 0.0);
    const Term source(b, (position * step).to(DType::I32));
    x = take(b, x, axis, source.apply(Pointwise::Minimum, old_size - 1).node());
  }
  return b.copy(x);
}

Results upsample_linear(GraphBuilder& b, const Arguments& a) {
  if (!is_float(b.dtype(a.tensor()))) throw Unsupported();
  Term x = wide(b, a.tensor());
  int axis = 1;
  for (const auto& [size, step] : resizings_of(b.shape(x.node()), a)) {
    const std::int64_t last = b.shape(x.node())[++axis] - 1;
    if (size == last + 1) continue;
    const Term position(b, b.cast(b.iota(DType::I32, size), b.dtype(x.node())));
    const Term source = a.flag("align_corners")
                            ? position * (static_cast<double>(last) /
                                          static_cast<double>(std::max<std::int64_t>(size - 1, 1)))
                            : position.fma(step, (step - 1) / 2).apply(Pointwise::Relu);
    const Term below = Term(b, source.to(DType::I32)).apply(Pointwise::Minimum, last);
    const Term low(b, take(b, x.node(), axis, below.node()));
    const Term high(
        b, take(b, x.node(), axis, (below + std::int64_t{1}).apply(Pointwise::Minimum, last).node()));
    Shape spread(b.rank(x.node()) - axis, 1);
    spread[0] = size;
    const NodeId share = b.reshape((source - below).node(), spread);
    x = (high - low).fma(share, low);
  }
  return x.node() == a.tensor() ? b.copy(x.node()) : x.to(b.dtype(a.tensor()));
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

constexpr OpRow kResamplingRows[]{
    {"upsample_nearest1d upsample_nearest2d upsample_nearest3d", kNearestParameters, upsample_nearest<false>},
    {"_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d", kNearestParameters,
     upsample_nearest<true>},
    {"upsample_linear1d upsample_bilinear2d upsample_trilinear3d",
     "self output_size align_corners scales second_scale third_scale", upsample_linear},
    {"pixel_shuffle", "self factor", shuffle_pixels<false>},
    {"pixel_unshuffle", "self factor", shuffle_pixels<true>},
};

}  // namespace

std::span<const OpRow> resampling_rows() { return kResamplingRows; }

}  // namespace fusescope::aten
