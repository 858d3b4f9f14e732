#include "engine/import/aten/pooling_windows.h"

#include <algorithm>
#include <utility>

#include "engine/import/aten/picks.h"
#include "engine/support/numbers.h"

namespace fusescope::aten {
namespace {

// Enough for 5 x 5 and 3 x 3 x 3. With more, a pool's gradient would be too many nodes for one kernel.
constexpr std::int64_t kMostUnrolledTaps = 27;

int swept_axis(const GraphBuilder& b, NodeId x, const Sweep& sweep) {
  return static_cast<int>(b.rank(x)) + sweep.axis;
}

NodeId resized_axis(GraphBuilder& b, NodeId x, int axis, const Shape& sizes) {
  return b.reshape(x, with_axes(b.shape(x), axis, sizes));
}

// Each element of the axis `times` in a row, or with `as_whole` the axis itself that often.
NodeId repeated_axis(GraphBuilder& b, NodeId x, int axis, std::int64_t times, bool as_whole) {
  if (times == 1) return x;
  const Shape shape = b.shape(x);
  const Shape both = as_whole ? Shape{times, shape[axis]} : Shape{shape[axis], times};
  const NodeId copies = b.expand(b.unsqueeze(x, as_whole ? axis : axis + 1), with_axes(shape, axis, both));
  return b.reshape(copies, with_axes(shape, axis, {times * shape[axis]}));
}

NodeId along_sweep(GraphBuilder& b, NodeId vector, const Sweep& sweep) {
  return b.reshape(vector, with_axes(Shape(-sweep.axis, 1), 0, {sweep.count}));
}

std::int64_t padding_before(const Sweep& sweep) {
  return sweep.offset < 0 ? ceil_div(-sweep.offset, sweep.parts) : 0;
}

// Where the first window starts in the padded image, in units.
std::int64_t first_unit(const Sweep& sweep) { return sweep.offset + padding_before(sweep) * sweep.parts; }

std::int64_t padded_size(const Sweep& sweep) {
  const std::int64_t last_start = (first_unit(sweep) + (sweep.count - 1) * sweep.step) / sweep.parts;
  return std::max(padding_before(sweep) + sweep.size, last_start + (sweep.taps() - 1) * sweep.dilation + 1);
}

NodeId padded_image(GraphBuilder& b, NodeId x, const Sweep& sweep, const std::optional<Operand>& padding) {
  if (padded_size(sweep) == sweep.size) return x;
  const int axis = swept_axis(b, x, sweep);
  if (!padding) {
    const std::int64_t start = round_up(padding_before(sweep), sweep.size) - padding_before(sweep);
    const NodeId copies = repeated_axis(b, x, axis, ceil_div(start + padded_size(sweep), sweep.size), true);
    return b.slice(copies, axis, start, padded_size(sweep));
  }
  const NodeId border = b.full(b.dtype(x), with_axes(b.shape(x), axis, {padded_size(sweep)}), *padding);
  return b.slice_scatter(border, x, axis, padding_before(sweep));
}

// Of a padded image, one tap of each window.
NodeId one_tap(GraphBuilder& b, NodeId x, const Sweep& sweep, std::int64_t tap) {
  const int axis = swept_axis(b, x, sweep);
  return b.slice(repeated_axis(b, x, axis, sweep.parts, false), axis,
                 first_unit(sweep) + tap * sweep.dilation * sweep.parts, sweep.count, sweep.step);
}

// Of a padded image, all the taps, on a new axis at `place`.
NodeId all_taps(GraphBuilder& b, NodeId x, const Sweep& sweep, int place) {
  const int axis = swept_axis(b, x, sweep);
  const std::int64_t size = b.shape(x)[axis];
  const std::int64_t taps = sweep.taps();
  const std::int64_t pitch = sweep.count == 1 ? taps : sweep.step;
  const bool are_apart = sweep.parts == 1 && sweep.dilation == 1 && pitch >= taps &&
                         first_unit(sweep) + sweep.count * pitch <= size;
  if (are_apart) {
    const NodeId covered = b.slice(x, axis, first_unit(sweep), sweep.count * pitch);
    x = b.slice(resized_axis(b, covered, axis, {sweep.count, pitch}), axis + 1, 0, taps);
  } else {
    // Copies of the axis, end to end, are cut into rows that are longer than it, so each row starts further
    // in.
    const std::int64_t row = size + sweep.dilation;
    check_shape({taps, row});
    const NodeId copies = repeated_axis(b, x, axis, ceil_div(taps * row, size), true);
    x = one_tap(b, resized_axis(b, b.slice(copies, axis, 0, taps * row), axis, {taps, row}), sweep, 0);
  }
  const int taps_axis = are_apart ? axis + 1 : axis;
  std::vector<int> order = axes_but(b, x, {taps_axis});
  order.insert(order.begin() + place, taps_axis);
  return b.permute(x, order);
}

}  // namespace

std::int64_t Sweep::taps() const { return ceil_div(parts - 1 + width, parts * dilation); }

Sweep Sweep::transposed() const {
  return {.axis = axis,
          .size = count,
          .count = size,
          .step = parts,
          .offset = step - offset - width,
          .width = parts + width - step,
          .parts = step,
          .dilation = step == 1 ? dilation : 1};
}

Term window_starts(GraphBuilder& builder, const Sweep& sweep, DType dtype) {
  const NodeId starts =
      sweep.parts == 1
          ? builder.iota(dtype, sweep.count, sweep.offset, sweep.step)
          : one_tap(builder, builder.iota(dtype, padded_size(sweep), -padding_before(sweep)),
                    {.count = sweep.count, .step = sweep.step, .offset = sweep.offset, .parts = sweep.parts},
                    0);
  return {builder, along_sweep(builder, starts, sweep)};
}

Term window_phases(GraphBuilder& builder, const Sweep& sweep, DType dtype) {
  const NodeId units = repeated_axis(builder, builder.iota(dtype, sweep.parts), 0, padded_size(sweep), true);
  const NodeId phases = builder.slice(units, 0, first_unit(sweep), sweep.count, sweep.step);
  return {builder, along_sweep(builder, phases, sweep)};
}

Windows::Windows(GraphBuilder& builder, std::vector<Sweep> sweeps, std::size_t rank)
    : builder_(builder), sweeps_(std::move(sweeps)), rank_(rank) {
  Shape padded;
  for (const Sweep& sweep : sweeps_) {
    taps_.push_back(sweep.taps());
    padded.push_back(std::max(padded_size(sweep), taps_.back() * sweep.parts));
  }
  check_shape(padded);
  is_unrolled_ = taps() <= kMostUnrolledTaps;
  counter_ = counting_type(4 * element_count(padded));
}

bool Windows::goes_by_axis() const {
  const auto overlaps = [](const Sweep& sweep) { return sweep.count > 1 && sweep.width > sweep.step; };
  return !is_unrolled_ && sweeps_.size() > 1 && std::ranges::any_of(sweeps_, overlaps);
}

std::int64_t Windows::tap_of(std::size_t piece, std::size_t sweep) const {
  const std::int64_t inner = element_count(Shape(taps_.begin() + static_cast<int>(sweep) + 1, taps_.end()));
  return static_cast<std::int64_t>(piece) / inner % taps_[sweep];
}

std::vector<Term> Windows::pieces(NodeId x, const std::optional<Operand>& padding) const {
  for (const Sweep& sweep : sweeps_) x = padded_image(builder_, x, sweep, padding);
  if (!is_unrolled_) {
    for (int i = 0; i < std::ssize(sweeps_); ++i) x = all_taps(builder_, x, sweeps_[i], i);
    return {{builder_, x}};
  }
  std::vector<Term> pieces{{builder_, x}};
  for (const Sweep& sweep : sweeps_) {
    for (const Term& coarse : std::exchange(pieces, {})) {
      for (std::int64_t tap = 0; tap < sweep.taps(); ++tap)
        pieces.emplace_back(builder_, one_tap(builder_, coarse.node(), sweep, tap));
    }
  }
  return pieces;
}

Operand Windows::tap_series(std::size_t piece, std::size_t sweep, std::int64_t first,
                            std::int64_t step) const {
  if (is_unrolled_) return first + step * tap_of(piece, sweep);
  Shape shape(sweeps_.size() - sweep + rank_, 1);
  shape[0] = taps_[sweep];
  return builder_.reshape(builder_.iota(counter_, taps_[sweep], first, step), shape);
}

Term Windows::masked(std::size_t piece, const Term& values, const Operand& otherwise, bool in_image) const {
  std::optional<Term> condition;
  const auto require = [&](const Term& left, Pointwise comparison, const Operand& right) {
    const Term holds = left.apply(comparison, right);
    condition = condition ? condition->apply(Pointwise::LogicalAnd, holds) : holds;
  };
  for (std::size_t i = 0; i < sweeps_.size(); ++i) {
    const Sweep& sweep = sweeps_[i];
    if (sweep.may_lack(is_unrolled_ ? tap_of(piece, i) : taps_[i] - 1)) {
      const Operand excess = tap_series(piece, i, -sweep.width, sweep.parts);
      require(window_phases(builder_, sweep, counter_), Pointwise::Gt, excess);
    }
    if (!in_image || padded_size(sweep) == sweep.size) continue;
    const Term starts = window_starts(builder_, sweep, counter_);
    if (sweep.offset < 0) require(starts, Pointwise::Ge, tap_series(piece, i, 0, -sweep.dilation));
    require(starts, Pointwise::Lt, tap_series(piece, i, sweep.size, -sweep.dilation));
  }
  if (!condition) return values;
  const Term result = condition->where(values, otherwise);
  if (builder_.shape(result.node()) == builder_.shape(values.node()))
    builder_.prefer_strides(result.node(), builder_.type(values.node()).strides);
  return result;
}

Term Windows::combined(Reduction reduction, const std::vector<Term>& pieces, DType dtype) const {
  Term result = pieces.front();
  if (!is_unrolled_) {
    std::vector<int> axes = axes_from(builder_, result.node());
    axes.resize(sweeps_.size());
    return result.reduce(reduction, axes, false, dtype);
  }
  const Pointwise op = reduction == Reduction::Sum ? Pointwise::Add : Pointwise::Maximum;
  for (std::size_t i = 1; i < pieces.size(); ++i) result = result.make(op, {result, pieces[i]}, dtype);
  return {builder_, result.to(dtype)};
}

Term Windows::reduced(Reduction reduction, NodeId x, const Operand& identity, DType dtype) const {
  if (goes_by_axis()) {
    for (const Sweep& sweep : sweeps_) {
      Windows line(builder_, {sweep}, rank_);
      line.is_unrolled_ = false;  // or the axes would fuse again
      x = line.reduced(reduction, x, identity, dtype).node();
    }
    return {builder_, x};
  }
  std::vector<Term> all = pieces(x, identity);
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = masked(i, all[i], identity);
  return combined(reduction, all, dtype);
}

}  // namespace fusescope::aten
