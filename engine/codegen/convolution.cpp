// Chooses and sizes the kernels of assets/kernels/convolution_*.cuh, and writes the constants that they read.

#include "engine/codegen/convolution.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <initializer_list>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "engine/codegen/call_kernels.h"
#include "engine/codegen/spelling.h"
#include "engine/support/numbers.h"

namespace fusescope {

namespace embedded {
extern const char* const convolution_places_cuh;
extern const char* const convolution_tile_cuh;
extern const char* const convolution_tiled_cuh;
extern const char* const convolution_tiled_weights_cuh;
extern const char* const convolution_strips_cuh;
extern const char* const convolution_depthwise_cuh;
extern const char* const convolution_depthwise_weights_cuh;
extern const char* const convolution_partials_cuh;
extern const char* const convolution_epilogue_cuh;
}  // namespace embedded

namespace {

/// The macros by which a kernel takes the epilogue's tensors, and finishes the total at an offset in y.
std::string epilogue_of(const ConvolutionCall& call) {
  const std::string sum = fmt::format("total{}{}", call.bias ? " + Total(bias[channel])" : "",
                                      call.addend ? " + Total(addend[offset])" : "");
  return fmt::format("#define EPILOGUE_TENSORS {}{}\n#define FINISHED(total, offset, channel) {}\n",
                     call.bias ? "const T* bias, " : "", call.addend ? "const T* addend, " : "",
                     call.relu ? fmt::format("({0} < 0 ? Total(0) : {0})", sum) : sum);
}

class ConvolutionWriter {
 public:
  ConvolutionWriter(const ConvolutionCall& call, const Target& target)
      : call_(call),
        target_(target),
        is_backward_(call.convolution.result == ConvolutionResult::InputGradient),
        from_(is_backward_ ? call.y : call.x),
        to_(is_backward_ ? call.x : call.y) {}

  CallKernels run() const {
    const std::optional<Strips> strips = depthwise_strips();
    if (call_.convolution.result == ConvolutionResult::WeightGradient)
      return strips ? depthwise_weights(*strips) : tiled_weights();
    return {{strips ? depthwise(*strips) : tiled()}};
  }

  KernelCall epilogue() const {
    const std::int64_t elements = element_count(call_.y.type);
    return {.source = fmt::format("{}{}{}\n{}", types(),
                                  constants({{"kElements", elements}, {"kChannels", to_channels_}}),
                                  epilogue_of(call_), embedded::convolution_epilogue_cuh),
            .grid = ceil_div(elements, kThreads),
            .block = kThreads};
  }

  bool is_depthwise() const { return depthwise_strips().has_value(); }

 private:
  using Place = std::array<std::int64_t, 3>;
  using Constants = std::initializer_list<std::pair<std::string_view, std::int64_t>>;

  static constexpr int kThreads = 128;
  static constexpr std::int64_t kMostPartialBytes = 16 << 20;

  /// The last of `values` for the spatial axes that there are, after `missing` for the others.
  Place place_of(const Shape& values, std::int64_t missing) const {
    Place place{missing, missing, missing};
    std::copy_backward(values.end() - std::ssize(call_.convolution.stride), values.end(), place.end());
    return place;
  }
  static std::int64_t volume(const Place& size) { return size[0] * size[1] * size[2]; }

  /// That of an axis of size 1 may be anything, and is made 0.
  static Shape strides_of(const TensorRef& tensor) {
    Shape strides = tensor.type.strides;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      if (tensor.type.shape[axis] == 1) strides[axis] = 0;
    }
    return strides;
  }

  /// The longest aligned vector of channels, up to `most`, among each `run` of them.
  static std::int64_t vector_in(const TensorRef& tensor, std::int64_t run, std::int64_t most) {
    return strides_of(tensor)[1] == 1 ? std::gcd(std::gcd(run, most), tensor.offset) : 1;
  }

  /// Offsets are also worked out for the padding, and for the positions that a last block lacks.
  bool needs_wide_index() const {
    const Convolution& c = call_.convolution;
    auto reach = static_cast<double>(std::max(element_count(call_.w.type), kMostPartialBytes));
    for (const TensorRef* tensor : {&call_.x, &call_.y}) {
      auto elements = static_cast<double>(tensor->type.shape[0] * tensor->type.shape[1]);
      for (std::size_t i = 0; i < c.stride.size(); ++i) {
        elements *= static_cast<double>(tensor->type.shape[i + 2] + 2 * c.padding[i] + c.stride[i] - 1 +
                                        c.dilation[i] * (call_.w.type.shape[i + 2] - 1));
      }
      reach = std::max(reach, elements);
    }
    return reach >= 0x1p30;
  }

  static std::string constants(Constants values) {
    std::string text;
    for (const auto& [name, value] : values) text += fmt::format("constexpr Index {} = {};\n", name, value);
    return text;
  }
  static std::string place(std::string_view name, const Place& value) {
    return fmt::format("INLINE Place {}() {{ return {{{}}}; }}\n", name, fmt::join(value, ", "));
  }

  std::string types() const {
    return fmt::format("using T = {0};\nusing Index = i{1};\nusing Count = u{1};\n\n{2}\n", c_type(dtype_),
                       needs_wide_index() ? 64 : 32, embedded::convolution_places_cuh);
  }

  std::string geometry() const {
    const Shape from = strides_of(from_);
    const Shape to = strides_of(to_);
    const Shape w = strides_of(call_.w);
    return types() + "// Channels are counted in one group. The names in the singular are strides.\n" +
           constants({{"kBackward", is_backward_ ? 1 : 0},
                      {"kBatch", batch_},
                      {"kGroups", groups_},
                      {"kFromChannels", from_channels_},
                      {"kToChannels", to_channels_},
                      {"kWeights", weights_},
                      {"kFromBatch", from[0]},
                      {"kFromChannel", from[1]},
                      {"kToBatch", to[0]},
                      {"kToChannel", to[1]},
                      {"kWeightGroup", w[0] * (call_.w.type.shape[0] / groups_)},
                      {"kWeightFrom", w[is_backward_ ? 0 : 1]},
                      {"kWeightTo", w[is_backward_ ? 1 : 0]}}) +
           place("from_size", place_of(from_.type.shape, 1)) + place("from_strides", place_of(from, 0)) +
           place("to_size", to_size_) + place("to_strides", place_of(to, 0)) + place("taps", taps_) +
           place("tap_strides", place_of(w, 0)) + place("stride", stride_) + place("padding", padding_) +
           place("dilation", dilation_);
  }

  // ---- Any convolution, as a matrix product ----

  struct Tile {
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t depth = 0;
    std::int64_t count = 0;  ///< That cover the products of all groups.
  };

  Tile tile_for(std::int64_t rows, std::int64_t depth) const {
    const auto fitted = [](std::int64_t size, std::int64_t least, std::int64_t most) {
      return std::clamp(static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(size))), least,
                        most);
    };
    Tile tile{fitted(rows, 32, kThreads), fitted(to_channels_, 8, 64), std::min<std::int64_t>(depth, 16)};
    tile.count = groups_ * ceil_div(rows, tile.rows) * ceil_div(to_channels_, tile.columns);
    return tile;
  }

  KernelCall tiled_kernel(const Tile& tile, std::int64_t repeats, const std::string& own,
                          const char* code) const {
    const std::int64_t pitch = tile.columns + 4;  // so that a column's elements are in different banks
    const std::string sizes = constants(
        {{"kRows", tile.rows}, {"kColumns", tile.columns}, {"kDepth", tile.depth}, {"kRightPitch", pitch}});
    return {
        .source = fmt::format("{}{}{}\n{}\n{}", geometry(), sizes, own, embedded::convolution_tile_cuh, code),
        .grid = tile.count * repeats,
        .block = static_cast<int>(tile.rows),
        .shared_bytes = tile.depth * (tile.rows + pitch) * total_bytes_};
  }

  KernelCall tiled() const {
    Place phases{1, 1, 1};
    Place positions = to_size_;
    for (std::size_t i = 0; i < phases.size() && is_backward_; ++i) {
      phases[i] = std::min(stride_[i], to_size_[i]);
      positions[i] = ceil_div(to_size_[i], stride_[i]);
    }
    const std::int64_t vector = vector_in(from_, from_channels_, 16 / size_of(dtype_));
    return tiled_kernel(tile_for(batch_ * volume(positions), from_channels_), volume(phases),
                        constants({{"kVector", vector}}) + place("phases", phases) +
                            place("positions", positions) + epilogue_of(call_),
                        embedded::convolution_tiled_cuh);
  }

  /// How many of `steps` each split of a weight gradient takes, so that its blocks fill the GPU.
  std::int64_t share_of(std::int64_t steps, std::int64_t blocks_a_split, std::int64_t least) const {
    constexpr std::int64_t kBlocksEach = 4;
    const std::int64_t wanted = std::min(kBlocksEach * target_.multiprocessors / blocks_a_split,
                                         kMostPartialBytes / (weights_ * total_bytes_));
    return std::max(least, ceil_div(steps, std::max<std::int64_t>(wanted, 1)));
  }

  CallKernels with_partials(KernelCall first, std::int64_t splits) const {
    const std::int64_t parts = splits > 16 ? 8 : 1;
    const std::string sizes =
        constants({{"kWeights", weights_}, {"kSplits", splits}, {"kThreads", kThreads}, {"kParts", parts}});
    KernelCall second{.source = fmt::format("{}{}\n{}", types(), sizes, embedded::convolution_partials_cuh),
                      .grid = ceil_div(weights_, kThreads / parts),
                      .block = kThreads,
                      .shared_bytes = kThreads * total_bytes_};
    return {{std::move(first), std::move(second)}, splits * weights_ * total_bytes_};
  }

  CallKernels tiled_weights() const {
    const std::int64_t depth = batch_ * volume(to_size_);
    const Tile tile = tile_for(volume(taps_) * from_channels_, depth);
    const std::int64_t share = share_of(ceil_div(depth, tile.depth), tile.count, 16) * tile.depth;
    const std::int64_t splits = ceil_div(depth, share);
    KernelCall kernel = tiled_kernel(tile, splits, constants({{"kShare", share}, {"kSplits", splits}}),
                                     embedded::convolution_tiled_weights_cuh);
    return splits == 1 ? CallKernels{{std::move(kernel)}} : with_partials(std::move(kernel), splits);
  }

  // ---- Depthwise ----

  /// As convolution_strips.cuh names them.
  struct Strips {
    std::int64_t vector = 1;
    std::int64_t lanes = 1;
    std::int64_t length = 1;
    std::int64_t span = 0;
    std::int64_t lowest = 0;  ///< Going backward: where a window starts, counted from its strip.
    std::int64_t rows_at_once = 1;
    std::int64_t channel_blocks = 0;
    std::int64_t steps = 0;  ///< For one block to take all the strips of its channels.
  };

  /// The first of the choices that covers `size` with little to spare.
  static std::int64_t best_fit(std::int64_t size, const Shape& choices) {
    const auto covered = [&](std::int64_t choice) { return round_up(size, choice); };
    const std::int64_t least = covered(std::ranges::min(choices, {}, covered));
    return *std::ranges::find_if(choices, [&](std::int64_t one) { return covered(one) * 15 <= least * 16; });
  }

  /// Empty unless each channel has a filter of its own, and a thread's registers hold a row of it.
  std::optional<Strips> depthwise_strips() const {
    constexpr std::int64_t kMostTapsAcross = 32;
    constexpr std::int64_t kMostTaps = 512;
    constexpr std::int64_t kMostSpan = 64;
    constexpr std::int64_t kMostTotals = 40;
    const std::int64_t stride = stride_[2];
    if (from_channels_ > 1 || to_channels_ > 1 || taps_[2] > kMostTapsAcross || volume(taps_) > kMostTaps ||
        stride > 4)
      return std::nullopt;
    Strips s;
    if (strides_of(to_)[1] == 1) {
      const std::int64_t most = std::max(8 / size_of(dtype_) / (taps_[2] > 11 ? 2 : 1), 1);
      s.vector = std::min(vector_in(from_, groups_, most), vector_in(to_, groups_, most));
      s.lanes = volume(taps_) > 64 ? 8 : best_fit(groups_ / s.vector, {16, 8});
    }
    if (s.lanes * s.vector * volume(taps_) * total_bytes_ > kMostFilterBytes) return std::nullopt;
    Shape lengths = stride > 1 && !is_backward_ ? Shape{4} : Shape{8, 7, 6, 4};
    if (is_backward_) std::erase_if(lengths, [&](std::int64_t length) { return length % stride != 0; });
    s.length = best_fit(to_size_[2], lengths);
    const std::int64_t reach = (taps_[2] - 1) * dilation_[2];
    const auto floor_div = [&](std::int64_t a) { return a < 0 ? -ceil_div(-a, stride) : a / stride; };
    s.lowest = floor_div(padding_[2] - reach);
    s.span = is_backward_ ? floor_div(s.length - 1 + padding_[2]) - s.lowest + 1
                          : (s.length - 1) * stride + reach + 1;
    if (s.span > kMostSpan) return std::nullopt;
    if (volume(taps_) * s.vector <= kMostTotals) s.rows_at_once = taps_[0] * taps_[1];
    s.channel_blocks = ceil_div(groups_, s.lanes * s.vector);
    s.steps =
        ceil_div(batch_ * to_size_[0] * to_size_[1] * ceil_div(to_size_[2], s.length), kThreads / s.lanes);
    return s;
  }
  static constexpr std::int64_t kMostFilterBytes = 32 << 10;

  std::string strip_source(const Strips& s, const std::string& own, const char* code) const {
    const std::string sizes = constants({{"kThreads", kThreads},
                                         {"kVector", s.vector},
                                         {"kLanes", s.lanes},
                                         {"kStrip", s.length},
                                         {"kSpan", s.span},
                                         {"kTapsAcross", taps_[2]},
                                         {"kRowsAtOnce", s.rows_at_once}});
    return fmt::format("{}{}{}\n{}\n{}", geometry(), sizes, own, embedded::convolution_strips_cuh, code);
  }

  KernelCall depthwise(const Strips& s) const {
    return {
        .source = strip_source(s, constants({{"kLowest", s.lowest}}), embedded::convolution_depthwise_cuh),
        .grid = s.channel_blocks * s.steps,
        .block = kThreads,
        .shared_bytes = s.lanes * s.vector * volume(taps_) * total_bytes_};
  }

  CallKernels depthwise_weights(const Strips& s) const {
    const std::int64_t blocks = s.channel_blocks * taps_[0] * taps_[1] / s.rows_at_once;
    const std::int64_t steps = share_of(s.steps, blocks, 1);
    const std::int64_t splits = ceil_div(s.steps, steps);
    return with_partials({.source = strip_source(s, constants({{"kShare", steps * (kThreads / s.lanes)}}),
                                                 embedded::convolution_depthwise_weights_cuh),
                          .grid = blocks * splits,
                          .block = kThreads,
                          .shared_bytes = kThreads * s.vector * s.rows_at_once * taps_[2] * total_bytes_},
                         splits);
  }

  const ConvolutionCall& call_;
  const Target& target_;
  const bool is_backward_;
  const TensorRef& from_;  ///< x, unless that is the result.
  const TensorRef& to_;
  const DType dtype_ = call_.x.type.dtype;
  const std::int64_t total_bytes_ = size_of(compute_type(dtype_));
  const std::int64_t batch_ = call_.x.type.shape[0];
  const std::int64_t groups_ = call_.convolution.groups;
  const std::int64_t from_channels_ = from_.type.shape[1] / groups_;
  const std::int64_t to_channels_ = to_.type.shape[1] / groups_;
  const std::int64_t weights_ = element_count(call_.w.type);
  const Place to_size_ = place_of(to_.type.shape, 1);
  const Place taps_ = place_of(call_.w.type.shape, 1);
  const Place stride_ = place_of(call_.convolution.stride, 1);
  const Place padding_ = place_of(call_.convolution.padding, 0);
  const Place dilation_ = place_of(call_.convolution.dilation, 1);
};

}  // namespace

bool has_depthwise_kernels(const ConvolutionCall& call) { return ConvolutionWriter(call, {}).is_depthwise(); }

KernelCall epilogue_kernel(const ConvolutionCall& call) { return ConvolutionWriter(call, {}).epilogue(); }

CallKernels kernels_for(const ConvolutionCall& call, const Target& target) {
  return ConvolutionWriter(call, target).run();
}

}  // namespace fusescope
