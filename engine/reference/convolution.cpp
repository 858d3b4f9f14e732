// Each of a convolution's three results is made of correlations. A correlation copies its windows into the
// rows of a matrix, and multiplies that by the filter, so each element is one sum with a matmul's range.

#include "engine/reference/convolution.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fusescope::reference {
namespace {

/// Along one axis, position p and tap t meet the source at `first + p * step + t * tap_step`.
struct Slide {
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::int64_t tap_step = 1;
};

/// result[g, b, positions..., n] is the sum of source[g, b, ..., c] * filter[g, n, taps..., c]. The source is
/// zero outside its axes.
struct Correlation {
  Value result;
  Value source;
  Value filter;
  std::vector<Slide> slides;
};

constexpr int kFirstSlide = 2;

Value with_shape(const Value& x, const Shape& shape) { return reshaped_in_place(x, shape).value(); }

/// [a, groups * b, ...] as [groups, a, ..., b], or with `swapped` as [groups, b, ..., a]. Weights have the
/// groups in their first axis.
Value by_group(const Value& x, std::int64_t groups, int grouped_axis, bool swapped) {
  Value split = x;
  split.type.shape[grouped_axis] /= groups;
  split.type.shape.insert(split.type.shape.begin(), groups);
  split.type.strides.insert(split.type.strides.begin(),
                            x.type.strides[grouped_axis] * (x.type.shape[grouped_axis] / groups));
  std::vector<int> axes(split.type.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (swapped) std::swap(axes[1], axes[2]);
  std::rotate(axes.begin() + 2, axes.begin() + 3, axes.end());
  return permuted(split, axes);
}

/// The run of i below `count` for which `first + i * step` is inside an axis of this size.
std::pair<std::int64_t, std::int64_t> run_inside(std::int64_t first, std::int64_t step, std::int64_t count,
                                                 std::int64_t size) {
  if (step < 0) return run_inside(size - 1 - first, -step, count, size);
  const auto reaching = [&](std::int64_t place) {
    return place <= first ? 0 : std::min(count, (place - first + step - 1) / step);
  };
  return {reaching(0), reaching(size)};
}

class Correlator {
 public:
  explicit Correlator(ReferenceMachine& machine) : machine_(machine) {}

  void run(Correlation whole) {
    if (element_count(whole.filter.type) == 0) return clear(whole.result);
    whole.filter = packed(machine_, whole.filter, whole.filter.bounded);
    run_in_pieces(whole);
  }

 private:
  void clear(const Value& x) {
    if (element_count(x.type) > 0) assign(machine_, x, Pointwise::Copy, x.type.dtype, {Scalar(0.0)});
  }

  static std::int64_t depth_of(const Correlation& c) {
    return element_count(Shape(c.filter.type.shape.begin() + kFirstSlide, c.filter.type.shape.end()));
  }

  /// Halves the slowest axis that it can, until the windows and the products are small.
  void run_in_pieces(const Correlation& c) {
    constexpr double kMostBytes = 0x1p28;
    const Shape& shape = c.result.type.shape;
    const DType dtype = c.result.type.dtype;
    const auto row_bytes = static_cast<double>(depth_of(c) * element_bytes(dtype, c.source.bounded) +
                                               shape.back() * element_bytes(dtype, true));
    const std::int64_t rows = element_count(shape) / shape.back();
    if (rows == 1 || static_cast<double>(rows) * row_bytes <= kMostBytes) return run_piece(c);
    const auto axis =
        static_cast<int>(std::ranges::find_if(shape, [](auto n) { return n > 1; }) - shape.begin());
    const std::int64_t half = shape[axis] / 2;
    run_in_pieces(piece_of(c, axis, 0, half));
    run_in_pieces(piece_of(c, axis, half, shape[axis] - half));
  }

  static Correlation piece_of(Correlation c, int axis, std::int64_t start, std::int64_t count) {
    c.result = sliced(c.result, axis, start, count);
    if (axis == 0) c.filter = sliced(c.filter, axis, start, count);
    if (axis < kFirstSlide) {
      c.source = sliced(c.source, axis, start, count);
    } else {
      Slide& slide = c.slides[axis - kFirstSlide];
      slide.first += start * slide.step;
    }
    return c;
  }

  void run_piece(const Correlation& c) {
    const Shape& results = c.result.type.shape;
    const Shape& filter = c.filter.type.shape;
    Shape shape(results.begin(), results.end() - 1);  // [g, b, positions..., taps..., c]
    shape.insert(shape.end(), filter.begin() + kFirstSlide, filter.end());
    const Value windows = allocate(machine_, c.source.type.dtype, shape, c.source.bounded);
    Value source = c.source;
    source.type.shape.insert(source.type.shape.end() - 1, c.slides.size(), 1);
    source.type.strides.insert(source.type.strides.end() - 1, c.slides.size(), 0);
    fill_windows(windows, source, c.slides, 0);

    const std::int64_t depth = depth_of(c);
    const Value rows = with_shape(windows, {results[0], element_count(shape) / results[0] / depth, depth});
    const Value columns = permuted(with_shape(c.filter, {filter[0], filter[1], depth}), {0, 2, 1});
    copy(machine_, c.result, with_shape(matmul(machine_, rows, columns), results));
  }

  /// Takes the fewer of an axis's positions and taps one at a time, and the others together.
  void fill_windows(const Value& windows, Value source, const std::vector<Slide>& slides, int index) {
    if (index == std::ssize(slides)) return copy(machine_, windows, source);
    Slide slide = slides[index];
    int together = kFirstSlide + index;
    int singly = together + static_cast<int>(slides.size());
    if (windows.type.shape[singly] > windows.type.shape[together]) {
      std::swap(source.type.shape[singly], source.type.shape[together]);
      std::swap(source.type.strides[singly], source.type.strides[together]);
      std::swap(singly, together);
      std::swap(slide.step, slide.tap_step);
    }
    const std::int64_t count = windows.type.shape[together];
    for (std::int64_t i = 0; i < windows.type.shape[singly]; ++i) {
      const Value line = sliced(windows, singly, i, 1);
      const std::int64_t first = slide.first + i * slide.tap_step;
      const auto [begin, end] = run_inside(first, slide.step, count, source.type.shape[together]);
      clear(sliced(line, together, 0, begin));
      clear(sliced(line, together, end, count - end));
      if (begin == end) continue;
      fill_windows(sliced(line, together, begin, end - begin),
                   sliced(source, together, first + begin * slide.step, end - begin, slide.step), slides,
                   index + 1);
    }
  }

  ReferenceMachine& machine_;
};

/// The positions of x that are equal modulo the stride meet the same taps, so each such set is a correlation.
void correlate_each_phase(Correlator& correlator, const Convolution& convolution, const Correlation& c) {
  const std::size_t index = c.slides.size();
  if (index == convolution.stride.size()) return correlator.run(c);
  const int axis = kFirstSlide + static_cast<int>(index);
  const std::int64_t stride = convolution.stride[index];
  const std::int64_t dilation = convolution.dilation[index];
  const std::int64_t size = c.result.type.shape[axis];
  const std::int64_t taps = c.filter.type.shape[axis];
  const std::int64_t tap_stride = stride / std::gcd(stride, dilation);
  for (std::int64_t phase = 0; phase < std::min(stride, size); ++phase) {
    const auto place_of_tap = [&](std::int64_t tap) {
      return phase + convolution.padding[index] - tap * dilation;
    };
    std::int64_t tap = 0;
    while (tap < taps && place_of_tap(tap) % stride != 0) ++tap;
    Correlation part = c;
    part.result = sliced(c.result, axis, phase, (size - phase + stride - 1) / stride, stride);
    part.filter = sliced(c.filter, axis, tap, (taps - tap + tap_stride - 1) / tap_stride, tap_stride);
    part.slides.push_back({place_of_tap(tap) / stride, 1, -tap_stride * dilation / stride});
    correlate_each_phase(correlator, convolution, part);
  }
}

}  // namespace

Value convolved(ReferenceMachine& machine, const Node& node, const std::vector<Value>& operands) {
  const Convolution& convolution = node.convolution.value();
  const std::int64_t groups = convolution.groups;
  Value result = allocate(machine, node.type.dtype, node.type.shape, true);
  Correlator correlator(machine);
  std::vector<Slide> slides;
  for (std::size_t i = 0; i < convolution.stride.size(); ++i)
    slides.push_back({-convolution.padding[i], convolution.stride[i], convolution.dilation[i]});
  switch (convolution.result) {
    case ConvolutionResult::Output:
      correlator.run({by_group(result, groups, 1, false), by_group(operands[0], groups, 1, false),
                      by_group(operands[1], groups, 0, false), slides});
      break;
    case ConvolutionResult::InputGradient:
      correlate_each_phase(correlator, convolution,
                           {by_group(result, groups, 1, false),
                            by_group(operands[1], groups, 1, false),
                            by_group(operands[0], groups, 0, true),
                            {}});
      break;
    case ConvolutionResult::WeightGradient:  // y is the filter, and the batch is summed as channels are
      for (Slide& slide : slides) std::swap(slide.step, slide.tap_step);
      correlator.run({by_group(result, groups, 0, true), by_group(operands[0], groups, 1, true),
                      by_group(operands[1], groups, 1, true), slides});
      break;
  }
  return result;
}

}  // namespace fusescope::reference
