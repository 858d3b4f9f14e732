#include "engine/reference/operations.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "engine/reference/steps.h"
#include "engine/reference/terms.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"

namespace fusescope::reference {
namespace {

constexpr Int kWarp = 32;

Elements elements_of(const Value& x) { return {x.first.get(), x.type.dtype, x.bounded}; }

/// Loops over `shape` in row-major order. Neighbouring axes that every tensor steps through evenly are
/// merged.
template <int N>
Loops<N> loops_over(const Shape& shape, const std::array<Shape, N>& strides) {
  Loops<N> loops{};
  if (element_count(shape) == 0) return loops;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    const int inner = loops.axes - 1;
    bool merges = inner >= 0;
    for (int n = 0; n < N && merges; ++n)
      merges = strides[n][axis] == loops.strides[inner][n] * loops.sizes[inner];
    if (merges) {
      loops.sizes[inner] *= shape[axis];
      continue;
    }
    if (loops.axes == kMaxAxes) {
      throw UserError(
          fmt::format("cannot check a tensor of shape {}: it has over {} axes", to_string(shape), kMaxAxes));
    }
    loops.sizes[loops.axes] = shape[axis];
    for (int n = 0; n < N; ++n) loops.strides[loops.axes][n] = strides[n][axis];
    ++loops.axes;
  }
  return loops;
}

/// Deals to about `parts` parts, but none so small that it is not worth a thread.
Partition partition_of(Int length, Int parts, Int lanes) {
  constexpr Int kLeastEach = 32;
  return {length, std::max<Int>(kLeastEach, ceil_div(length, parts)), lanes};
}

Int part_count(const Partition& partition) {
  return std::max<Int>(1, ceil_div(partition.length, partition.each * partition.lanes)) * partition.lanes;
}

Operand literal_operand(Scalar literal, DType as) {
  const double real = as_double(literal);
  if (is_float(as)) return {.real = exactly(rounded(real, as))};
  const auto* whole = std::get_if<std::int64_t>(&literal);
  return {.whole = whole != nullptr ? narrowed({*whole, 0}, as) : to_whole(exactly(real), as)};
}

/// Sets the scalar or vector `result` from one literal, which grows by `growth` from element to element.
void fill(ReferenceMachine& machine, const Value& result, Pointwise op, DType operand_type,
          const Operand& literal, Int growth = 0) {
  const Int count = element_count(result.type);
  const MapStep step{.items = count,
                     .loops = loops_over<4>({count}, {Shape{growth}, Shape{0}, Shape{0}, Shape{1}}),
                     .op = op,
                     .compute = compute_type(operand_type),
                     .operands = {literal},
                     .result = elements_of(result)};
  machine.run(&step);
}

template <typename T>
std::vector<T> download_array(ReferenceMachine& machine, const std::byte* from, Int count) {
  std::vector<T> items(count);
  machine.download(std::as_writable_bytes(std::span(items)), from);
  return items;
}

std::string spell_whole(Int x, DType dtype) {
  return dtype == DType::U64 ? std::to_string(static_cast<Unsigned>(x)) : std::to_string(x);
}

std::string spell_real(double x, DType dtype) {
  return is_nan(x) ? "NaN" : fmt::format("{:.{}g}", x + 0.0, dtype == DType::F64 ? 17 : 9);
}

std::string describe(const Mismatch& element, const TensorType& type) {
  const Shape place = place_of(element.index, type.shape);
  const auto whole = [&](Int x) { return spell_whole(x, type.dtype); };
  const auto real = [&](double x) { return spell_real(x, type.dtype); };
  const bool floats = is_float(type.dtype);
  const Real& expected = element.expected;
  std::string text = fmt::format("{} is {}, expected {}", place.empty() ? "the value" : to_string(place),
                                 floats ? real(element.actual) : whole(element.actual_whole),
                                 floats ? real(expected.value) : whole(element.expected_whole.value));
  if (floats && !is_point(expected))
    text += fmt::format(" ({} to {})", real(expected.low), real(expected.high));
  return text;
}

/// From a row-major index within `box`.
Int index_in_whole(Int index, const Box& box, const Shape& shape) {
  const Shape place = place_of(index, box.size);
  Int whole = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    whole = whole * shape[axis] + box.start[axis] + place[axis];
  return whole;
}

}  // namespace

Value allocate(ReferenceMachine& machine, DType dtype, const Shape& shape, bool bounded) {
  const std::int64_t count = std::max<std::int64_t>(element_count(shape), 1);
  return {machine.allocate(count * element_bytes(dtype, bounded)), contiguous(dtype, shape), bounded};
}

Value full(ReferenceMachine& machine, DType dtype, const Shape& shape, Scalar literal) {
  const Value one = allocate(machine, dtype, {}, false);
  fill(machine, one, Pointwise::Copy, dtype, literal_operand(literal, dtype));
  return broadcast(one, shape);
}

Value iota(ReferenceMachine& machine, DType dtype, std::int64_t count, std::int64_t start,
           std::int64_t step) {
  Value result = allocate(machine, dtype, {count}, false);
  fill(machine, result, Pointwise::Cast, DType::I64, {.whole = {start, 0}}, step);
  return result;
}

Value unknown(ReferenceMachine& machine, DType dtype, const Shape& shape) {
  const Value one = allocate(machine, dtype, {}, true);
  fill(machine, one, Pointwise::Copy, dtype, {.real = any_real(0), .whole = {0, infinity()}});
  return broadcast(one, shape);
}

void fill_uniform(ReferenceMachine& machine, std::byte* first, DType dtype, std::int64_t count,
                  std::uint64_t key, double low, double high) {
  const SeedStep step{count, scrambled(key), low, high, {first, dtype, false}};
  machine.run(&step);
}

void copy(ReferenceMachine& machine, const Value& to, const Value& from) {
  assign(machine, to, Pointwise::Copy, from.type.dtype, {from});
}

Value packed(ReferenceMachine& machine, const Value& x, bool bounded) {
  Value result = allocate(machine, x.type.dtype, x.type.shape, bounded);
  copy(machine, result, x);
  return result;
}

Value pointwise(ReferenceMachine& machine, Pointwise op, DType operand_type,
                const std::vector<Argument>& arguments, DType dtype, const Shape& shape) {
  const auto inexact = [](const Argument& argument) {
    const auto* x = std::get_if<Value>(&argument);
    return x != nullptr && (x->bounded || is_float(x->type.dtype));
  };
  const bool bounded = is_float(dtype) || is_float(operand_type) || std::ranges::any_of(arguments, inexact);
  Value result = allocate(machine, dtype, shape, bounded);
  assign(machine, result, op, operand_type, arguments);
  return result;
}

void assign(ReferenceMachine& machine, const Value& result, Pointwise op, DType operand_type,
            const std::vector<Argument>& arguments) {
  const Shape& shape = result.type.shape;
  MapStep step{.items = element_count(shape),
               .op = op,
               .compute = compute_type(operand_type),
               .result = elements_of(result)};
  const Shape none(shape.size());
  std::array<Shape, 4> strides{none, none, none, result.type.strides};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const auto* x = std::get_if<Value>(&arguments[i])) {
      step.operands[i].elements = elements_of(*x);
      strides[i] = broadcast(*x, shape).type.strides;
    } else {
      const DType as = op == Pointwise::Where && i == 0 ? DType::Bool : step.compute;
      step.operands[i] = literal_operand(std::get<Scalar>(arguments[i]), as);
    }
  }
  step.loops = loops_over<4>(shape, strides);
  machine.run(&step);
}

Indexed gather(ReferenceMachine& machine, const Value& x, int axis, const Value& index) {
  const Shape& shape = index.type.shape;
  const Value result = allocate(machine, x.type.dtype, shape, x.bounded || index.bounded);
  const Value fault = iota(machine, DType::I64, 2, 0, 0);
  Shape strides = x.type.strides;
  for (std::size_t i = 0; i < strides.size(); ++i) {
    if (static_cast<int>(i) == axis || x.type.shape[i] == 1) strides[i] = 0;
  }
  const GatherStep step{.items = element_count(shape),
                        .loops = loops_over<3>(shape, {strides, index.type.strides, result.type.strides}),
                        .source = elements_of(x),
                        .index = elements_of(index),
                        .result = elements_of(result),
                        .axis_size = x.type.shape[axis],
                        .axis_stride = x.type.strides[axis],
                        .fault = reinterpret_cast<Int*>(fault.first.get())};
  machine.run(&step);
  const std::vector<Int> found = download_array<Int>(machine, fault.first.get(), 2);
  return {result, found[0] != 0 ? std::optional<std::int64_t>(found[1]) : std::nullopt};
}

Indexed scatter(ReferenceMachine& machine, std::optional<Reduction> reduction, const Value& base, int axis,
                const Value& index, const Value& values, std::int64_t first, std::int64_t axis_size) {
  const DType dtype = base.type.dtype;
  const Shape& shape = base.type.shape;
  const Value result =
      allocate(machine, dtype, shape, is_float(dtype) || base.bounded || values.bounded || !reduction);
  const Value heads = iota(machine, DType::I64, element_count(shape), 0, 0);
  const Value links = allocate(machine, DType::I64, index.type.shape, false);
  const Value fault = iota(machine, DType::I64, 3, 0, 0);
  const auto words = [](const Value& x) { return reinterpret_cast<Int*>(x.first.get()); };
  Shape strides = result.type.strides;
  strides[axis] = 0;
  const LinkStep link{.items = element_count(index.type),
                      .loops = loops_over<2>(index.type.shape, {index.type.strides, strides}),
                      .index = elements_of(index),
                      .axis_size = axis_size,
                      .first = first,
                      .count = shape[axis],
                      .axis_stride = result.type.strides[axis],
                      .heads = words(heads),
                      .links = words(links),
                      .fault = words(fault)};
  machine.run(&link);
  const std::vector<Int> found = download_array<Int>(machine, fault.first.get(), 3);
  if (found[0] != 0) return {result, found[1]};
  if (found[2] != 0) return {unknown(machine, dtype, shape), std::nullopt};
  const ScatterStep step{.items = element_count(shape),
                         .base_loops = loops_over<1>(shape, {base.type.strides}),
                         .value_loops = loops_over<1>(values.type.shape, {values.type.strides}),
                         .reduction = reduction.value_or(Reduction::Sum),
                         .replaces = reduction ? 0 : 1,
                         .base = elements_of(base),
                         .values = elements_of(values),
                         .result = elements_of(result),
                         .heads = link.heads,
                         .links = link.links};
  machine.run(&step);
  return {result, std::nullopt};
}

void reduce(ReferenceMachine& machine, const Value& result, Reduction reduction, const Value& x,
            const std::vector<int>& axes, DType accumulator) {
  Reducer reducer(machine, reduction, compute_type(result.type.dtype));
  reducer.add(x, axes);
  reducer.finish(result, accumulator);
}

void Reducer::add(const Value& x, const std::vector<int>& axes) {
  constexpr Int kThreads = 1 << 18;  // enough to fill a large GPU
  constexpr Int kMostParts = 1 << 14;
  TensorType kept;
  TensorType reduced;
  for (int axis = 0; axis < std::ssize(x.type.shape); ++axis) {
    TensorType& side = std::ranges::count(axes, axis) > 0 ? reduced : kept;
    side.shape.push_back(x.type.shape[axis]);
    side.strides.push_back(x.type.strides[axis]);
  }
  FoldStep fold{.kept = loops_over<1>(kept.shape, {kept.strides}),
                .reduced = loops_over<1>(reduced.shape, {reduced.strides}),
                .results = element_count(kept),
                .reduction = reduction_,
                .compute = compute_,
                .source = elements_of(x)};
  if (fold.results == 0) return;
  const Int length = element_count(reduced);
  const bool along = length >= 8 * kWarp && std::abs(fold.reduced.strides[0][0]) == 1;
  fold.partition =
      partition_of(length, std::clamp<Int>(kThreads / fold.results, 1, kMostParts), along ? kWarp : 1);
  fold.parts = part_count(fold.partition);
  fold.items = fold.parts * fold.results;
  static_assert(sizeof(Partial) % sizeof(Int) == 0);
  partials_.push_back(
      allocate(machine_, DType::I64, {fold.items * Int{sizeof(Partial) / sizeof(Int)}}, false));
  fold.partials = reinterpret_cast<Partial*>(partials_.back().first.get());
  machine_.run(&fold);
  length_ += length;
  parts_ += fold.parts;
}

void Reducer::finish(const Value& result, DType accumulator) const {
  if (partials_.empty()) return;
  Value all = partials_[0];
  if (partials_.size() > 1) {
    std::int64_t words = 0;
    for (const Value& each : partials_) words += each.type.shape[0];
    all = allocate(machine_, DType::I64, {words}, false);
    for (words = 0; const Value& each : partials_) {
      copy(machine_, sliced(all, 0, words, each.type.shape[0]), each);
      words += each.type.shape[0];
    }
  }
  const FinishStep finish{element_count(result.type),
                          parts_,
                          length_,
                          reduction_,
                          accumulator,
                          reinterpret_cast<Partial*>(all.first.get()),
                          elements_of(result)};
  machine_.run(&finish);
}

Value scan(ReferenceMachine& machine, Reduction reduction, const Value& x, int axis, DType dtype) {
  Value result =
      allocate(machine, dtype, x.type.shape, x.bounded || is_float(x.type.dtype) || is_float(dtype));
  Shape lines = x.type.shape;
  const Int length = std::exchange(lines[axis], 1);
  // Parts of the length's square root share the work evenly between a part and the totals before it.
  const Int each = std::max<Int>(256, static_cast<Int>(std::sqrt(static_cast<double>(length))));
  ScanStep step{.items = element_count(lines) * ceil_div(length, each),
                .lines = loops_over<2>(lines, {x.type.strides, result.type.strides}),
                .line_count = element_count(lines),
                .length = length,
                .each = each,
                .source_stride = x.type.strides[axis],
                .result_stride = result.type.strides[axis],
                .reduction = reduction,
                .compute = compute_type(dtype),
                .source = elements_of(x)};
  const auto totals = machine.allocate(each < length ? step.items * Int{sizeof(Partial)} : 1);
  step.totals = reinterpret_cast<Partial*>(totals.get());
  if (each < length) machine.run(&step);
  step.result = elements_of(result);
  machine.run(&step);
  return result;
}

Value matmul(ReferenceMachine& machine, const Value& a, const Value& b, std::optional<DType> dtype) {
  const std::size_t rows = a.type.shape.size() - 2;
  const std::size_t columns = rows + 1;
  Shape shape = a.type.shape;
  shape[columns] = b.type.shape[columns];
  Value result = allocate(machine, dtype.value_or(a.type.dtype), shape, true);
  const auto matrix = [&](const Value& x, std::size_t outer, std::size_t inner) {
    return Matrix{elements_of(x), rows == 0 ? 0 : x.type.strides[0], x.type.strides[outer],
                  x.type.strides[inner]};
  };
  const MatmulStep step{.items = element_count(shape),
                        .m = shape[rows],
                        .n = shape[columns],
                        .k = a.type.shape[columns],
                        .a = matrix(a, rows, columns),
                        .b = matrix(b, columns, rows),
                        .result = elements_of(result)};
  machine.run(&step);
  return result;
}

Difference compare(ReferenceMachine& machine, const Value& actual, const Value& expected) {
  Comparer comparer(machine, actual);
  comparer.add(whole_box(actual.type.shape), expected);
  return comparer.result();
}

void Comparer::add(const Box& box, const Value& expected) {
  const Value actual = part_of(actual_, box);
  const TensorType& type = actual.type;
  ensure(!actual.bounded && type.dtype == expected.type.dtype && type.shape == expected.type.shape,
         "cannot compare {} with {}", to_string(type), to_string(expected.type));
  const Int elements = element_count(type);
  if (elements == 0) return;
  sums_.elements += elements;

  // Each part's tally is downloaded, which a GPU does some 36 times as fast as a part takes an element.
  const auto parts = static_cast<Int>(6 * std::sqrt(static_cast<double>(elements)));
  CompareStep step{.loops = loops_over<2>(type.shape, {type.strides, expected.type.strides}),
                   .partition = partition_of(elements, parts, kWarp),
                   .actual = elements_of(actual),
                   .expected = elements_of(expected)};
  step.items = part_count(step.partition);
  const auto tallies = machine_.allocate(step.items * Int{sizeof(Tally)});
  step.tallies = reinterpret_cast<Tally*>(tallies.get());
  machine_.run(&step);

  std::optional<Mismatch> first;
  for (const Tally& tally : download_array<Tally>(machine_, tallies.get(), step.items)) {
    sums_.wrong += tally.wrong;
    sums_.unlike += tally.unlike;
    sums_.nan += tally.nan;
    sums_.undecided += tally.undecided;
    sums_.widest = std::max(sums_.widest, tally.widest);
    error_squared_ += tally.error_squared;
    expected_squared_ += tally.expected_squared;
    if (tally.wrong > 0 && (!first || tally.first.index < first->index)) first = tally.first;
  }
  if (!first) return;
  first->index = index_in_whole(first->index, box, actual_.type.shape);
  if (!sums_.first_wrong.empty() && sums_.first < first->index) return;
  sums_.first = first->index;
  sums_.first_wrong = describe(*first, actual_.type);
}

Difference Comparer::result() const {
  ensure(sums_.elements == element_count(actual_.type), "{} elements of {} were compared", sums_.elements,
         to_string(actual_.type));
  Difference difference = sums_;
  if (difference.elements == 0) return difference;
  // Against all zeros the error is absolute. The sums of f64 elements can overflow, and reports need a
  // number.
  const double ratio = error_squared_ / (expected_squared_ > 0 ? expected_squared_ : 1);
  difference.relative_l2 = is_finite(ratio) ? std::sqrt(ratio) : static_cast<double>(difference.wrong > 0);
  difference.typical =
      std::sqrt(std::min(expected_squared_, 1e300) / static_cast<double>(difference.elements));
  return difference;
}

std::string download(ReferenceMachine& machine, const Value& x) {
  std::string bytes(dense_bytes(x.type), '\0');
  if (bytes.empty()) return bytes;
  machine.download(std::as_writable_bytes(std::span(bytes)), packed(machine, x, false).first.get());
  return bytes;
}

std::string spelled(ReferenceMachine& machine, const Value& element) {
  const DType dtype = element.type.dtype;
  std::string bytes = download(machine, element);
  const Elements one{bytes.data(), dtype, false};
  return is_float(dtype) ? spell_real(plain_float(one, 0), dtype)
                         : spell_whole(load_whole(one, 0).value, dtype);
}

}  // namespace fusescope::reference
