// Max and average pools, and their gradients. In a gradient, each element reads the few windows that hold it.

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "engine/import/aten/picks.h"
#include "engine/import/aten/pooling_windows.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"

namespace fusescope::aten {
namespace {

/// As a count of axes: as many as the argument kernel_size has.
constexpr int kKernelAxes = 0;

/// A call's windows over its operand `self`.
struct Pool {
  Shape shape;  ///< Of the image.
  std::vector<Sweep> sweeps;
  Shape end_padding;
  /// The formulas work on tensors whose axes stand in this order, which is that of the image in memory.
  std::vector<int> order;

  Shape pooled_shape() const {
    Shape pooled = shape;
    for (const Sweep& sweep : sweeps) pooled.end()[sweep.axis] = sweep.count;
    return pooled;
  }

  Windows windows(GraphBuilder& b, bool transposed = false) const {
    std::vector<Sweep> ordered;
    for (const Sweep& sweep : sweeps) {
      ordered.push_back(transposed ? sweep.transposed() : sweep);
      ordered.back().axis =
          static_cast<int>(std::ranges::find(order, std::ssize(order) + sweep.axis) - order.end());
    }
    return {b, ordered, shape.size()};
  }

  NodeId in_order(GraphBuilder& b, NodeId x) const {
    return std::ranges::is_sorted(order) ? x : b.permute(x, order);
  }

  /// The reverse, as a new tensor that is laid out as the image is.
  NodeId restored(GraphBuilder& b, const Term& x, DType dtype) const {
    std::vector<int> back(order.size());
    for (int axis = 0; axis < std::ssize(order); ++axis) back[order[axis]] = axis;
    const NodeId view = std::ranges::is_sorted(order) ? x.node() : b.permute(x.node(), back);
    const NodeId result = b.dtype(view) == dtype ? b.copy(view) : b.cast(view, dtype);
    b.prefer_strides(result, dense(dtype, b.shape(result), order).strides);
    return result;
  }
};

// A setting with a value for each of `axes`, or one for all.
Shape pool_setting(const Arguments& a, std::string_view name, int axes, const Shape& fallback,
                   std::int64_t least) {
  constexpr std::int64_t kLargest = 1 << 24;  // so that no product of two overflows
  Shape values = a.has(name) ? a.integers(name) : Shape();
  if (values.empty()) values = fallback;
  if (values.size() == 1) values = Shape(axes, values[0]);
  const auto fits = [&](std::int64_t value) { return value >= least && value <= kLargest; };
  if (std::ssize(values) != axes || !std::ranges::all_of(values, fits)) {
    throw UserError(fmt::format("its {} must be a number from {} to {}, or {} of them, not {}", name, least,
                                kLargest, axes, to_string(values)));
  }
  return values;
}

int pooled_axes(const Arguments& a, int axes) {
  return axes == kKernelAxes ? static_cast<int>(a.integers("kernel_size").size()) : axes;
}

// With windows of one element.
Pool pool_over(const GraphBuilder& b, NodeId image, int axes) {
  const TensorType type = b.type(image);
  const int channels = static_cast<int>(type.shape.size()) - axes - 1;
  if (axes < 1 || axes > 3 || channels < 0 || channels > 1 ||
      std::find(type.shape.end() - axes, type.shape.end(), 0) != type.shape.end()) {
    throw UserError(fmt::format("a {}-d pool needs channels, or a batch of them, that are not empty, not {}",
                                axes, to_string(type.shape)));
  }
  Pool pool{.shape = type.shape, .end_padding = Shape(axes, 0), .order = axes_from(b, image)};
  for (int axis = -axes; axis < 0; ++axis)
    pool.sweeps.push_back({.axis = axis, .size = type.shape.end()[axis]});
  if (type.shape[channels] > 1 && type.strides[channels] == 1)
    std::rotate(pool.order.begin() + channels, pool.order.begin() + channels + 1, pool.order.end());
  return pool;
}

// end_padding is not PyTorch's. It is there for ONNX, whose padding may be of any width at either end.
template <int kAxes>
Pool sliding(const GraphBuilder& b, const Arguments& a) {
  const int axes = pooled_axes(a, kAxes);
  Pool pool = pool_over(b, a.tensor(), axes);
  const Shape kernel = pool_setting(a, "kernel_size", axes, {}, 1);
  const Shape stride = pool_setting(a, "stride", axes, kernel, 1);
  const Shape padding = pool_setting(a, "padding", axes, {0}, 0);
  const Shape dilation = pool_setting(a, "dilation", axes, {1}, 1);
  pool.end_padding = pool_setting(a, "end_padding", axes, padding, 0);
  for (int i = 0; i < axes; ++i) {
    Sweep& sweep = pool.sweeps[i];
    sweep.step = stride[i];
    sweep.offset = -padding[i];
    sweep.dilation = dilation[i];
    sweep.width = (kernel[i] - 1) * dilation[i] + 1;
    if (!a.has("end_padding") && 2 * padding[i] > sweep.width)
      throw UserError(fmt::format("a padding of {} is over half of a window of {}", padding[i], sweep.width));
    const std::int64_t room = sweep.size + padding[i] + pool.end_padding[i] - sweep.width + sweep.step;
    sweep.count = room / sweep.step;
    // No window that ceil_mode adds starts in the padding at the end.
    if (a.flag("ceil_mode") && room > 0)
      sweep.count = std::min(ceil_div(room, sweep.step), ceil_div(sweep.size + padding[i], sweep.step));
    if (sweep.count < 1)
      throw UserError(fmt::format("no window of {} fits {}", to_string(kernel), to_string(pool.shape)));
  }
  return pool;
}

// A gradient's call has the output's size in grad_output.
template <int kAxes>
Pool adaptive(const GraphBuilder& b, const Arguments& a) {
  Pool pool = pool_over(b, a.tensor(), kAxes);
  Shape counts =
      a.has("grad_output") ? b.shape(a.tensor("grad_output")) : pool_setting(a, "output_size", kAxes, {}, 0);
  if (std::ssize(counts) < kAxes) throw UserError("the gradient needs as many axes as the input");
  for (Sweep& sweep : pool.sweeps) {
    sweep.count = counts.end()[sweep.axis];
    if (sweep.count == 0) throw Unsupported();
    check_shape({sweep.size, sweep.count});
    const std::int64_t common = std::gcd(sweep.size, sweep.count);
    sweep.step = sweep.width = sweep.size / common;
    sweep.parts = sweep.count / common;
  }
  return pool;
}

using PoolReader = Pool (*)(const GraphBuilder&, const Arguments&);

NodeId pooled_argument(const GraphBuilder& b, const Arguments& a, std::string_view name, const Shape& shape) {
  const NodeId x = a.tensor(name);
  if (b.shape(x) != shape) {
    throw UserError(fmt::format("its {} has shape {}, but the pool's result has {}", name,
                                to_string(b.shape(x)), to_string(shape)));
  }
  return x;
}

// How many taps of each window lie before the position `limit`.
Term taps_before(GraphBuilder& b, const Sweep& sweep, std::int64_t limit, DType counter) {
  Term taps = window_starts(b, sweep, counter).subtracted_from(limit + sweep.dilation - 1);
  if (sweep.dilation > 1) taps = taps.apply(Pointwise::TruncDiv, sweep.dilation);
  return taps.clamp(false, sweep.taps());
}

// Averages.

// Empty when every window counts all its taps.
std::optional<Term> counted_taps(GraphBuilder& b, const Sweep& sweep, std::int64_t begin, std::int64_t end,
                                 DType counter) {
  if (sweep.parts > 1) {
    if (!sweep.may_lack(sweep.taps() - 1)) return std::nullopt;
    const Term is_long = window_phases(b, sweep, counter) > (sweep.taps() - 1) * sweep.parts - sweep.width;
    return is_long.make(Pointwise::Add, {is_long, sweep.taps() - 1}, counter);
  }
  if (sweep.offset >= begin && sweep.offset + (sweep.count - 1) * sweep.step + sweep.width <= end)
    return std::nullopt;
  const Term skipped = taps_before(b, sweep, begin, counter);
  return taps_before(b, sweep, end, counter) - skipped;
}

Operand average_divisor(GraphBuilder& b, const Pool& pool, const Arguments& a) {
  if (a.has("divisor_override")) {
    if (a.integer("divisor_override") == 0) throw UserError("its divisor must not be 0");
    return a.integer("divisor_override");
  }
  const Windows windows = pool.windows(b);
  const bool counts_padding = a.flag("count_include_pad", true);
  std::int64_t constant = 1;
  std::optional<Term> varying;
  for (std::size_t i = 0; i < pool.sweeps.size(); ++i) {
    const Sweep& sweep = windows.sweeps()[i];
    const std::int64_t end = sweep.size + (counts_padding ? pool.end_padding[i] : 0);
    if (const auto taps = counted_taps(b, sweep, counts_padding ? sweep.offset : 0, end, windows.counter())) {
      varying = varying ? *varying * *taps : *taps;
    } else {
      constant *= sweep.taps();
    }
  }
  if (!varying) return constant;
  return constant == 1 ? *varying : *varying * constant;
}

Term window_sums(GraphBuilder& b, const Windows& windows, NodeId x) {
  return windows.reduced(Reduction::Sum, x, false, compute_type(b.dtype(x)));
}

template <PoolReader kRead>
Results average_pool(GraphBuilder& b, const Arguments& a) {
  const Pool pool = kRead(b, a);
  const DType dtype = b.dtype(a.tensor());
  const Operand divisor = average_divisor(b, pool, a);
  const Term sums = window_sums(b, pool.windows(b), pool.in_order(b, a.tensor()));
  return pool.restored(b, sums.apply(is_float(dtype) ? Pointwise::Div : Pointwise::TruncDiv, divisor), dtype);
}

template <PoolReader kRead>
Results average_pool_backward(GraphBuilder& b, const Arguments& a) {
  const Pool pool = kRead(b, a);
  const NodeId grad = pool.in_order(b, pooled_argument(b, a, "grad_output", pool.pooled_shape()));
  const DType dtype = float_type(b, grad);
  const Windows holders = pool.windows(b, true);
  const Operand divisor = average_divisor(b, pool, a);
  if (is_number(b.graph(), divisor)) return pool.restored(b, window_sums(b, holders, grad) / divisor, dtype);
  // An element reads several windows, and their reciprocals serve all the channels.
  const Term weight =
      Term(b, b.cast(std::get<NodeId>(divisor), compute_type(dtype))).apply(Pointwise::Reciprocal);
  return pool.restored(b, window_sums(b, holders, (wide(b, grad) * weight).node()), dtype);
}

// Maxima. An offset numbers the taps of a window in row-major order, and an index the elements of an image.

Operand lowest_value(DType dtype) {
  if (is_float(dtype)) return -kInfinity;
  const bool is_signed =
      dtype == DType::I8 || dtype == DType::I16 || dtype == DType::I32 || dtype == DType::I64;
  return is_signed ? std::numeric_limits<std::int64_t>::min() >> (64 - 8 * size_of(dtype)) : std::int64_t{0};
}

// The offset of each window's first tap that is not padding.
Term first_offsets(GraphBuilder& b, const Windows& windows) {
  Term offset(b, b.full(windows.counter(), {}, false));
  for (const Sweep& sweep : windows.sweeps()) {
    const Operand skipped =
        sweep.offset < 0 ? Operand(taps_before(b, sweep, 0, windows.counter())) : std::int64_t{0};
    offset = offset.fma(sweep.taps(), skipped);
  }
  return offset;
}

struct Maxima {
  Term values;
  Term offsets;  ///< As in PyTorch: of the last NaN, or else of the first maximum.
};

Maxima running_maxima(const GraphBuilder& b, const std::vector<Term>& taps, const Term& first) {
  using enum Pointwise;
  Maxima best{taps.front(), first};
  for (std::int64_t offset = 1; offset < std::ssize(taps); ++offset) {
    const Term& tap = taps[offset];
    const Term is_nan = tap.apply(Ne, tap);
    const Term wins = (tap > best.values).apply(LogicalOr, is_nan);
    best.offsets = wins.make(Where, {wins, offset, best.offsets}, b.dtype(first.node()));
    best.values = best.values.apply(Maximum, tap);
  }
  return best;
}

// A second reduction finds the tap of the highest rank. NaNs rank from `taps` up, and maxima from below it
// down.
Maxima reduced_maxima(GraphBuilder& b, const Windows& windows, const Term& all, const Term& first) {
  using enum Pointwise;
  const Term values = windows.combined(Reduction::Max, {all}, b.dtype(all.node()));
  Term offset(b, b.full(windows.counter(), {}, false));
  for (std::size_t i = 0; i < windows.sweeps().size(); ++i)
    offset = offset.fma(windows.sweeps()[i].taps(), windows.tap_series(0, i, 0, 1));
  const std::int64_t taps = windows.taps();
  const Term as_nan = offset + taps;
  const Term as_maximum = offset.subtracted_from(taps - 1);
  const Term as_number = all.apply(Eq, values).where(as_maximum, false);
  const Term rank =
      windows.combined(Reduction::Max, {all.apply(Ne, all).where(as_nan, as_number)}, b.dtype(first.node()));
  const Term of_nan = rank - taps;
  // Where all the taps have the lowest value, one in the padding has ranked first.
  const Term of_maximum = rank.subtracted_from(taps - 1).apply(Maximum, first);
  return {values, (rank < taps).where(of_maximum, of_nan)};
}

Maxima maxima_of(GraphBuilder& b, const Pool& pool, NodeId image) {
  const Windows windows = pool.windows(b);
  const Operand lowest = lowest_value(b.dtype(image));
  std::vector<Term> pieces = windows.pieces(pool.in_order(b, image), lowest);
  for (std::size_t i = 0; i < pieces.size(); ++i) pieces[i] = windows.masked(i, pieces[i], lowest);
  const Term first = first_offsets(b, windows);
  Maxima maxima =
      windows.is_unrolled() ? running_maxima(b, pieces, first) : reduced_maxima(b, windows, pieces[0], first);
  maxima.offsets = {b, b.expand(maxima.offsets.node(), b.shape(maxima.values.node()))};
  return maxima;
}

// It needs neither the size nor the taps of the first axis, which older graphs do not give.
NodeId indices_from(GraphBuilder& b, NodeId offsets, const std::vector<Sweep>& sweeps) {
  Term rest(b, b.pointwise(Pointwise::Copy, {offsets}, DType::I64));
  std::optional<Term> index;
  std::int64_t pitch = 1;
  for (std::size_t i = sweeps.size(); i-- > 0;) {
    const Sweep& sweep = sweeps[i];
    Term tap = rest;
    if (i > 0) {
      rest = rest.apply(Pointwise::TruncDiv, sweep.taps());
      tap = rest.fma(-sweep.taps(), tap);
    }
    const Term position = tap.fma(sweep.dilation, window_starts(b, sweep, DType::I64));
    index = index ? position.fma(pitch, *index) : position;
    pitch *= sweep.size;
  }
  // A pool's own offsets stay inside the image, but seeded ones need not.
  return index.value().clamp(std::int64_t{0}, std::max<std::int64_t>(pitch - 1, 0)).node();
}

// Whether two nodes are one formula, with `found` where the first has `unknown`.
bool is_same_formula(const Graph& graph, NodeId pattern, NodeId node, NodeId unknown,
                     std::optional<NodeId>& found) {
  const Node& a = graph[pattern];
  const Node& b = graph[node];
  if (a.type.shape != b.type.shape) return false;
  if (pattern == unknown) return std::exchange(found, node).value_or(node) == node;
  const auto form = [](const Node& n) {
    return std::tie(n.op, n.pointwise, n.type.dtype, n.literals, n.axes, n.start, n.step);
  };
  return form(a) == form(b) && std::ranges::equal(a.inputs, b.inputs, [&](NodeId own, NodeId other) {
           return is_same_formula(graph, own, other, unknown, found);
         });
}

// The offsets that `indices` were made from, if they were, and for these windows.
std::optional<NodeId> offsets_under(GraphBuilder& b, NodeId indices, const Pool& pool) {
  const auto is_plain = [](const Sweep& sweep) { return sweep.parts == 1 && sweep.dilation == 1; };
  if (b.graph()[indices].op != Op::Pointwise || !std::ranges::all_of(pool.sweeps, is_plain))
    return std::nullopt;
  const NodeId unknown = b.full(DType::I8, b.shape(indices), false);
  const NodeId pattern = indices_from(b, unknown, pool.sweeps);
  std::optional<NodeId> found;
  return is_same_formula(b.graph(), pattern, indices, unknown, found) ? found : std::nullopt;
}

NodeId maxima_alone(GraphBuilder& b, const Pool& pool, NodeId image) {
  const DType dtype = b.dtype(image);
  return pool.restored(
      b, pool.windows(b).reduced(Reduction::Max, pool.in_order(b, image), lowest_value(dtype), dtype), dtype);
}

template <PoolReader kRead>
Results max_pool_with_indices(GraphBuilder& b, const Arguments& a) {
  const Pool pool = kRead(b, a);
  const Maxima maxima = maxima_of(b, pool, a.tensor());
  // The indices are often never read, and then the quicker way to the values is all that runs.
  const NodeId values = pool.windows(b).goes_by_axis() ? maxima_alone(b, pool, a.tensor())
                                                       : pool.restored(b, maxima.values, b.dtype(a.tensor()));
  return Tuple{
      values, indices_from(b, pool.restored(b, maxima.offsets, b.dtype(maxima.offsets.node())), pool.sweeps)};
}

template <PoolReader kRead>
Results max_pool(GraphBuilder& b, const Arguments& a) {
  return a.flag("return_indices") ? max_pool_with_indices<kRead>(b, a)
                                  : maxima_alone(b, kRead(b, a), a.tensor());
}

template <int kAxes>
Results max_pool_with_offsets(GraphBuilder& b, const Arguments& a) {
  const Pool pool = sliding<kAxes>(b, a);
  const Maxima maxima = maxima_of(b, pool, a.tensor());
  return Tuple{pool.restored(b, maxima.values, b.dtype(a.tensor())),
               pool.restored(b, maxima.offsets, DType::I8)};
}

template <int kAxes>
Results offsets_to_indices(GraphBuilder& b, const Arguments& a) {
  const int axes = pooled_axes(a, kAxes);
  Pool pool = pool_over(b, a.tensor(), axes);
  if (is_float(b.dtype(a.tensor()))) throw UserError("its offsets must be integers");
  const Shape kernel = pool_setting(a, "kernel_size", axes, {}, 1);
  const Shape sizes = pool_setting(a, "input_size", axes, {}, 1);
  const Shape stride = pool_setting(a, "stride", axes, kernel, 1);
  const Shape padding = pool_setting(a, "padding", axes, {0}, 0);
  const Shape dilation = pool_setting(a, "dilation", axes, {1}, 1);
  check_shape(sizes);
  for (int i = 0; i < axes; ++i) {
    pool.sweeps[i] = {.axis = i - axes,
                      .size = sizes[i],
                      .count = pool.shape.end()[i - axes],
                      .step = stride[i],
                      .offset = -padding[i],
                      .width = (kernel[i] - 1) * dilation[i] + 1,
                      .dilation = dilation[i]};
  }
  return indices_from(b, a.tensor(), pool.sweeps);
}

// The offset that each element has in the windows of one piece of `holders`.
Term own_offsets(GraphBuilder& b, const Pool& pool, const Windows& holders, std::size_t piece) {
  std::optional<Term> offset;
  for (std::size_t i = 0; i < pool.sweeps.size(); ++i) {
    const Sweep& sweep = pool.sweeps[i];
    const Operand first = holders.tap_series(piece, i, sweep.width - sweep.step, -sweep.step);
    const Term tap = window_phases(b, holders.sweeps()[i], holders.counter()) + first;
    offset = offset ? offset->fma(sweep.taps(), tap) : tap;
  }
  return offset.value();
}

Term own_indices(GraphBuilder& b, const Windows& holders) {
  Shape shape(-holders.sweeps().front().axis, 1);
  for (const Sweep& sweep : holders.sweeps()) shape.end()[sweep.axis] = sweep.count;
  return {b, b.reshape(b.iota(holders.counter(), element_count(shape)), shape)};
}

// Where the indices come from offsets, it compares those, which are narrow and need no division.
template <PoolReader kRead>
Results max_pool_backward(GraphBuilder& b, const Arguments& a) {
  const Pool pool = kRead(b, a);
  const NodeId grad = pooled_argument(b, a, "grad_output", pool.pooled_shape());
  const NodeId indices = pooled_argument(b, a, "indices", pool.pooled_shape());
  if (b.dtype(indices) != DType::I64) throw UserError("its indices must be i64");
  const DType dtype = float_type(b, grad);
  const std::optional<NodeId> offsets = offsets_under(b, indices, pool);
  const Windows holders = pool.windows(b, true);
  const NodeId choices = offsets ? *offsets : b.cast(indices, holders.counter());
  const std::vector<Term> chosen = holders.pieces(pool.in_order(b, choices), {});
  std::vector<Term> shares = holders.pieces(pool.in_order(b, grad), {});
  for (std::size_t i = 0; i < shares.size(); ++i) {
    // The edges are tested here, once for all the channels.
    const Term own = offsets ? own_offsets(b, pool, holders, i) : own_indices(b, holders);
    const Term sought = holders.masked(i, own, std::int64_t{-1}, true);
    shares[i] = chosen[i].apply(Pointwise::Eq, sought).where(shares[i], false);
  }
  return pool.restored(b, holders.combined(Reduction::Sum, shares, compute_type(dtype)), dtype);
}

template <int kAxes>
Results max_unpool(GraphBuilder& b, const Arguments& a) {
  const Pool pool = pool_over(b, a.tensor(), kAxes);
  const Shape outer(pool.shape.begin(), pool.shape.end() - kAxes);
  const Shape sizes = pool_setting(a, "output_size", kAxes, {}, 0);
  check_shape(sizes);
  const auto with_image = [&](Shape image) {
    image.insert(image.begin(), outer.begin(), outer.end());
    return image;
  };
  const Shape lines = with_image({element_count(Shape(pool.shape.end() - kAxes, pool.shape.end()))});
  const NodeId zeros = b.full(b.dtype(a.tensor()), with_image({element_count(sizes)}), false);
  const NodeId indices = b.reshape(tensor_like(b, a, "indices", "self"), lines);
  const NodeId values = b.reshape(a.tensor(), lines);
  return b.copy(
      b.reshape(scattered(b, zeros, static_cast<int>(outer.size()), indices, values, {}), with_image(sizes)));
}

constexpr std::string_view kMaxPool =
    "self kernel_size stride padding dilation ceil_mode return_indices end_padding";
constexpr std::string_view kMaxPoolGradient =
    "grad_output self kernel_size stride padding dilation ceil_mode indices";
constexpr std::string_view kOffsetsToIndices = "self kernel_size input_size stride padding dilation";
constexpr std::string_view kAveragePool =
    "self kernel_size stride padding ceil_mode count_include_pad divisor_override dilation end_padding";
constexpr std::string_view kAveragePoolGradient =
    "grad_output self kernel_size stride padding ceil_mode count_include_pad divisor_override";
constexpr std::string_view kAdaptivePool = "self output_size";

}  // namespace

const OpRows kPoolingRows{
    {"max_pool1d", kMaxPool, max_pool<sliding<1>>},
    {"max_pool2d", kMaxPool, max_pool<sliding<2>>},
    {"max_pool3d", kMaxPool, max_pool<sliding<3>>},
    {"max_pool1d_with_indices", kMaxPool, max_pool_with_indices<sliding<1>>},
    {"max_pool2d_with_indices", kMaxPool, max_pool_with_indices<sliding<2>>},
    {"max_pool3d_with_indices", kMaxPool, max_pool_with_indices<sliding<3>>},
    {"max_pool2d_with_indices_backward", kMaxPoolGradient, max_pool_backward<sliding<2>>},
    {"max_pool3d_with_indices_backward", kMaxPoolGradient, max_pool_backward<sliding<3>>},
    {"prims::_low_memory_max_pool_with_offsets", kMaxPool, max_pool_with_offsets<kKernelAxes>},
    {"prims::_low_memory_max_pool2d_with_offsets", kMaxPool, max_pool_with_offsets<2>},
    {"prims::_low_memory_max_pool_offsets_to_indices", kOffsetsToIndices, offsets_to_indices<kKernelAxes>},
    {"prims::_low_memory_max_pool2d_offsets_to_indices", kOffsetsToIndices, offsets_to_indices<2>},
    {"adaptive_max_pool1d", kAdaptivePool, max_pool_with_indices<adaptive<1>>},
    {"adaptive_max_pool2d", kAdaptivePool, max_pool_with_indices<adaptive<2>>},
    {"adaptive_max_pool3d", kAdaptivePool, max_pool_with_indices<adaptive<3>>},
    {"adaptive_max_pool2d_backward", "grad_output self indices", max_pool_backward<adaptive<2>>},
    {"adaptive_max_pool3d_backward", "grad_output self indices", max_pool_backward<adaptive<3>>},
    {"max_unpool2d", "self indices output_size", max_unpool<2>},
    {"max_unpool3d", "self indices output_size stride padding", max_unpool<3>},
    {"avg_pool1d", kAveragePool, average_pool<sliding<1>>},
    {"avg_pool2d", kAveragePool, average_pool<sliding<2>>},
    {"avg_pool3d", kAveragePool, average_pool<sliding<3>>},
    {"avg_pool2d_backward", kAveragePoolGradient, average_pool_backward<sliding<2>>},
    {"avg_pool3d_backward", kAveragePoolGradient, average_pool_backward<sliding<3>>},
    {"adaptive_avg_pool1d", kAdaptivePool, average_pool<adaptive<1>>},
    {"adaptive_avg_pool2d _adaptive_avg_pool2d", kAdaptivePool, average_pool<adaptive<2>>},
    {"adaptive_avg_pool3d _adaptive_avg_pool3d", kAdaptivePool, average_pool<adaptive<3>>},
    {"_adaptive_avg_pool2d_backward", "grad_output self", average_pool_backward<adaptive<2>>},
    {"_adaptive_avg_pool3d_backward", "grad_output self", average_pool_backward<adaptive<3>>},
};

}  // namespace fusescope::aten
