#pragma once

// What a ReferenceMachine runs. A step is plain data, and its items are independent of each other.

#ifndef __CUDACC_RTC__
#include "engine/reference/pointwise.h"
#endif

namespace fusescope::reference {

/// Counted after neighbouring axes have been merged.
constexpr int kMaxAxes = 16;

/// A loop nest over N tensors, innermost axis first.
template <int N>
struct Loops {
  int axes;
  Int sizes[kMaxAxes];
  Int strides[kMaxAxes][N];
};

template <int N>
struct Offsets {
  Int of[N];
};

template <int N>
ELEMENT Offsets<N> locate(const Loops<N>& loops, Int item) {
  Offsets<N> offsets{};
  NO_UNROLL
  for (int axis = 0; axis < loops.axes; ++axis) {
    const Int outer = axis + 1 == loops.axes ? 0 : item / loops.sizes[axis];
    const Int coordinate = item - outer * loops.sizes[axis];
    for (int n = 0; n < N; ++n) offsets.of[n] += coordinate * loops.strides[axis][n];
    item = outer;
  }
  return offsets;
}

/// Deals `length` elements out to parts, `each` at most to one. Runs of `lanes` parts take turns, so that
/// neighbouring GPU threads read neighbouring elements.
struct Deal {
  Int length;
  Int each;
  Int lanes;
};

ELEMENT Int first_of(const Deal& deal, Int part) {
  return part / deal.lanes * deal.lanes * deal.each + part % deal.lanes;
}
ELEMENT Int end_of(const Deal& deal, Int part) {
  const Int end = (part / deal.lanes + 1) * deal.lanes * deal.each;
  return end < deal.length ? end : deal.length;
}

// ---- Pointwise ops and copies ----

/// A tensor, or with no data, a literal that already has the op's type. A whole literal grows by the offset,
/// which makes an iota.
struct Operand {
  Elements elements;
  Real real;
  Whole whole;
};

struct MapStep {
  Int items;
  Loops<4> loops;  ///< The operands, then the result.
  Pointwise op;
  DType compute;  ///< Never a 16-bit float.
  Operand operands[3];
  Elements result;
};

ELEMENT Real real_operand(const Operand& x, Int offset, DType as) {
  return x.elements.data != nullptr ? load_real_as(x.elements, offset, as) : x.real;
}
ELEMENT Whole whole_operand(const Operand& x, Int offset, DType as) {
  if (x.elements.data != nullptr) return load_whole_as(x.elements, offset, as);
  return {wrap_add(x.whole.value, offset), x.whole.slack};
}

ELEMENT void store_converted(const MapStep& step, Int offset, const Real& x) {
  const DType to = step.result.dtype;
  if (!floating(to))
    return store(step.result, offset, step.op == Pointwise::Cast ? to_whole(x, to) : truth(x));
  const bool must_round = step.op == Pointwise::Cast && step.operands[0].elements.dtype != to;
  store(step.result, offset, must_round ? surely_rounded(x, to) : x);
}

ELEMENT void store_converted(const MapStep& step, Int offset, const Whole& x) {
  const DType to = step.result.dtype;
  if (!floating(to)) return store(step.result, offset, x);
  // Going through a double rounds a long integer twice.
  const Real wide = maybe_rounded(to_real(x, step.compute), to == DType::F64 ? to : DType::F32);
  store(step.result, offset, surely_rounded(wide, to));
}

ELEMENT void run_item(const MapStep& step, Int item) {
  const Offsets<4> offsets = locate(step.loops, item);
  const auto real = [&](int i) { return real_operand(step.operands[i], offsets.of[i], step.compute); };
  const auto whole = [&](int i, DType as) { return whole_operand(step.operands[i], offsets.of[i], as); };
  const Pointwise op = step.op == Pointwise::Cast ? Pointwise::Copy : step.op;
  if (!floating(step.compute)) {
    const Whole a = whole(0, op == Pointwise::Where ? DType::Bool : step.compute);
    store_converted(step, offsets.of[3],
                    apply(op, a, whole(1, step.compute), whole(2, step.compute), step.compute));
  } else if (op == Pointwise::Where) {
    store(step.result, offsets.of[3], select(whole(0, DType::Bool), real(1), real(2)));
  } else {
    store_converted(step, offsets.of[3], apply(op, real(0), real(1), real(2), step.compute));
  }
}

// ---- Gathers ----

struct GatherStep {
  Int items;
  Loops<3> loops;  ///< The source without its gathered axis, the index, the result.
  Elements source;
  Elements index;
  Elements result;
  Int axis_size;
  Int axis_stride;
  Int* fault;  ///< Set to 1 and the index, for one outside the axis.
};

ELEMENT void run_item(const GatherStep& step, Int item) {
  const Offsets<3> offsets = locate(step.loops, item);
  const Whole index = load_whole(step.index, offsets.of[1]);
  const bool inside = index.value >= 0 && index.value < step.axis_size;
  const bool sure = inside && index.slack == 0;
  if (!inside && index.slack == 0) {
    step.fault[0] = 1;
    step.fault[1] = index.value;
  }
  const Int from = inside ? offsets.of[0] + index.value * step.axis_stride : 0;
  if (floating(step.result.dtype)) {
    const Real x = inside ? load_real(step.source, from) : exactly(0);
    store(step.result, offsets.of[2], sure ? x : any_real(x.value));
  } else {
    const Whole x = inside ? load_whole(step.source, from) : Whole{0, 0};
    store(step.result, offsets.of[2], sure ? x : Whole{x.value, infinity()});
  }
}

// ---- Reductions ----

/// Some elements, reduced. Only the fields of the reduction's type are used.
struct Partial {
  Real real;
  /// What no partial result exceeds in any order, infinite elements of a sum aside. Infinite when an element
  /// may be anything.
  double size;
  Whole whole;
};

/// The first of a reduction's two steps: each item folds one part of one result's elements.
struct FoldStep {
  Int items;
  Loops<1> kept;
  Loops<1> reduced;
  Int results;
  Int parts;
  Deal deal;
  Reduction reduction;
  DType compute;  ///< Never a 16-bit float.
  Elements source;
  Partial* partials;  ///< By part, then by result.
};

/// Each item combines the parts of one result, and allows for the rounding errors of any order of doing so.
struct FinishStep {
  Int items;
  Int parts;
  Int length;
  Reduction reduction;
  DType accumulator;  ///< The type in which a kernel or library keeps partial results.
  const Partial* partials;
  Elements result;
};

ELEMENT Partial identity(Reduction reduction, DType dtype) {
  if (reduction == Reduction::Prod) return {exactly(1), 1, {1, 0}};
  if (reduction != Reduction::Max && reduction != Reduction::Min) return {exactly(0), 0, {0, 0}};
  const Int least = dtype == DType::U64 || dtype == DType::Bool ? 0 : bits_as<Int>(1ULL << 63);
  if (reduction == Reduction::Max) return {exactly(-infinity()), 0, {least, 0}};
  return {exactly(infinity()), 0, {dtype == DType::Bool ? 1 : wrap_sub(least, Int{1}), 0}};
}

ELEMENT Partial partial_of(const Real& x, Reduction reduction) {
  if (is_any(x)) return {x, infinity(), {}};
  const auto size = [](double end) { return is_finite(end) ? fabs(end) : 0; };
  switch (reduction) {
    case Reduction::Max:
    case Reduction::Min: return {x, 0, {}};
    case Reduction::Prod: return {x, greater(greater(1, fabs(x.low)), fabs(x.high)), {}};
    default: return {x, greater(size(x.low), size(x.high)), {}};
  }
}

/// One element of a reduction, from memory.
ELEMENT Partial load_partial(const Elements& from, Int offset, Reduction reduction, DType compute) {
  return floating(compute) ? partial_of(load_real_as(from, offset, compute), reduction)
                           : Partial{{}, 0, load_whole_as(from, offset, compute)};
}

ELEMENT Partial combined(const Partial& a, const Partial& b, Reduction reduction, DType dtype) {
  Pointwise op = Pointwise::Add;
  if (reduction == Reduction::Prod) op = Pointwise::Mul;
  if (reduction == Reduction::Max) op = Pointwise::Maximum;
  if (reduction == Reduction::Min) op = Pointwise::Minimum;
  if (!floating(dtype)) return {{}, 0, apply(op, a.whole, b.whole, Whole{}, dtype)};
  const Real& x = a.real;
  const Real& y = b.real;
  if (op == Pointwise::Add) return {{x.value + y.value, x.low + y.low, x.high + y.high}, a.size + b.size, {}};
  if (op == Pointwise::Mul) return {sampled(op, x, y), a.size * b.size, {}};
  const auto pick = [&](double p, double q) {
    return is_nan(p) || (op == Pointwise::Maximum ? p > q : p < q) ? p : q;
  };
  return {{pick(x.value, y.value), pick(x.low, y.low), pick(x.high, y.high)}, a.size + b.size, {}};
}

ELEMENT void run_item(const FoldStep& step, Int item) {
  const bool along = step.deal.lanes > 1;
  const Int result = along ? item / step.parts : item % step.results;
  const Int part = along ? item % step.parts : item / step.results;
  const Int base = locate(step.kept, result).of[0];
  const Int end = end_of(step.deal, part);
  Partial total = identity(step.reduction, step.compute);
  for (Int i = first_of(step.deal, part); i < end; i += step.deal.lanes) {
    const Int offset = base + locate(step.reduced, i).of[0];
    const Partial next = load_partial(step.source, offset, step.reduction, step.compute);
    total = combined(total, next, step.reduction, step.compute);
  }
  step.partials[part * step.results + result] = total;
}

/// The error of adding `length` terms whose absolute values add up to `size`, with a relative error of `unit`
/// in each addition. Up to 2,048 terms this is the worst case of any order. For more, the worst case would
/// hide a missing term, so it falls towards what blocked summation gives, and errors that follow the total's
/// sign are taken to add up as a random walk.
ELEMENT_OUTLINED double summation_error(double length, double size, double total, double unit) {
  const double depth = lesser(length, greater(64, 0x1p22 / length));
  const double drift = depth < length && is_finite(total) ? 4 * sqrt(length) * fabs(total) : 0;
  return unit * (depth + 2) * size + unit * drift;
}

ELEMENT Real finished(const Partial& total, const FinishStep& step) {
  const auto length = static_cast<double>(step.length);
  const FloatFormat format = format_of(step.accumulator);
  Real x = total.real;
  if (step.length > 1 && step.reduction != Reduction::Max && step.reduction != Reduction::Min) {
    const double unit = step.accumulator == DType::F64 ? format.ulp : format.ulp / 2;  // fp64 errs here too
    const double denormals = length * format.least_normal * format.ulp;
    const double error =
        step.reduction == Reduction::Prod
            ? expm1(length * unit) * greater(fabs(x.low), fabs(x.high)) + denormals * total.size
            : summation_error(length, total.size, x.value, unit) + (total.size > 0 ? denormals : 0);
    if (!is_nan(error)) x = {x.value, x.low - error, x.high + error};
  }
  if (step.reduction == Reduction::Mean && step.length != 1) {
    const DType quotient = step.accumulator == DType::F64 ? DType::F64 : DType::F32;
    x = with_ulps({x.value / length, x.low / length, x.high / length}, kFunctionUlps, quotient);
  }
  const bool may_overflow = !(total.size <= (step.length > 1 ? format.most * 0.99 : format.most));
  return may_overflow || is_nan(x.low) != is_nan(x.high) ? any_real(x.value) : x;
}

ELEMENT void run_item(const FinishStep& step, Int item) {
  Partial total = step.partials[item];
  for (Int part = 1; part < step.parts; ++part) {
    total = combined(total, step.partials[part * step.items + item], step.reduction, step.accumulator);
  }
  if (floating(step.result.dtype)) return store(step.result, item, finished(total, step));
  if (step.reduction == Reduction::Mean) {
    const Whole sum = narrowed(total.whole, step.accumulator);
    total.whole = apply(Pointwise::TruncDiv, sum, Whole{step.length, 0}, Whole{}, step.accumulator);
  }
  store(step.result, item, total.whole);
}

/// Stores the reduction of `length` elements, none of them a mean.
ELEMENT_OUTLINED void store_total(Elements to, Int offset, Partial total, Int length, Reduction reduction,
                                  DType compute) {
  if (!floating(compute)) return store(to, offset, total.whole);
  store(to, offset, finished(total, {0, 0, length, reduction, compute, nullptr, to}));
}

// ---- Scans ----

/// Each item goes along one part of one line. The first of two steps has no `result`, and leaves each part's
/// total in `totals` for the second to start from.
struct ScanStep {
  Int items;
  Loops<2> lines;  ///< The source and the result, without the scanned axis.
  Int line_count;
  Int length;
  Int each;  ///< Elements in a part.
  Int source_stride;
  Int result_stride;
  Reduction reduction;
  DType compute;
  Elements source;
  Elements result;
  Partial* totals;  ///< By part, then by line.
};

ELEMENT void run_item(const ScanStep& step, Int item) {
  const Int line = item % step.line_count;
  const Int first = item / step.line_count * step.each;
  const Offsets<2> offsets = locate(step.lines, line);
  const bool stores = step.result.data != nullptr;
  Partial total = identity(step.reduction, step.compute);
  for (Int earlier = line; stores && earlier < item; earlier += step.line_count) {
    total = combined(total, step.totals[earlier], step.reduction, step.compute);
  }
  for (Int i = first; i < first + step.each && i < step.length; ++i) {
    const Partial next =
        load_partial(step.source, offsets.of[0] + i * step.source_stride, step.reduction, step.compute);
    total = combined(total, next, step.reduction, step.compute);
    if (stores)
      store_total(step.result, offsets.of[1] + i * step.result_stride, total, i + 1, step.reduction,
                  step.compute);
  }
  if (!stores) step.totals[item] = total;
}

// ---- Scatters ----

/// The first of a scatter's two steps. Each item is one value, which joins the list of those that go to its
/// element of the result. A link is an item plus 1, and 0 ends a list.
struct LinkStep {
  Int items;
  Loops<2> loops;  ///< The index, and the result without its scattered axis.
  Elements index;
  Int axis_size;
  Int axis_stride;
  Int* heads;  ///< One for each element of the result.
  Int* links;  ///< One for each value.
  Int* fault;  ///< As a gather's, then whether any index is in doubt.
};

ELEMENT Int exchanged(Int* place, Int value) {
#ifdef __CUDACC_RTC__
  return atomicExch(reinterpret_cast<Unsigned*>(place), value);
#else
  const Int old = *place;
  *place = value;
  return old;
#endif
}

ELEMENT void run_item(const LinkStep& step, Int item) {
  const Offsets<2> offsets = locate(step.loops, item);
  const Whole index = load_whole(step.index, offsets.of[0]);
  if (index.slack != 0) {
    step.fault[2] = 1;
  } else if (index.value < 0 || index.value >= step.axis_size) {
    step.fault[0] = 1;
    step.fault[1] = index.value;
  } else {
    step.links[item] = exchanged(step.heads + offsets.of[1] + index.value * step.axis_stride, item + 1);
  }
}

/// Each item combines one element of the base with the values on its list.
struct ScatterStep {
  Int items;
  Loops<1> base_loops;
  Loops<1> value_loops;
  Reduction reduction;
  Elements base;
  Elements values;
  Elements result;
  const Int* heads;
  const Int* links;
};

ELEMENT void run_item(const ScatterStep& step, Int item) {
  const DType dtype = step.result.dtype;
  Partial total = load_partial(step.base, locate(step.base_loops, item).of[0], step.reduction, dtype);
  Int length = 1;
  for (Int link = step.heads[item]; link != 0; link = step.links[link - 1], ++length) {
    const Partial next =
        load_partial(step.values, locate(step.value_loops, link - 1).of[0], step.reduction, dtype);
    total = combined(total, next, step.reduction, dtype);
  }
  // Atomic additions flush denormal floats to zero.
  if (dtype == DType::F32 && step.reduction == Reduction::Sum && length > 1 && total.size > 0) {
    const double lost = 2 * static_cast<double>(length) * format_of(dtype).least_normal;
    total.real = {total.real.value, total.real.low - lost, total.real.high + lost};
  }
  store_total(step.result, item, total, length, step.reduction, dtype);
}

// ---- Matrix products ----

struct Matrix {
  Elements elements;
  Int batch_stride;
  Int outer_stride;  ///< Along m or n.
  Int inner_stride;  ///< Along k.
};

/// One item for each element of the row-major result.
struct MatmulStep {
  Int items;
  Int m;
  Int n;
  Int k;
  Matrix a;
  Matrix b;
  Elements result;
};

/// `size` is the sum of the products' absolute values, and `spread` how far the operands' ranges can move it.
ELEMENT void store_product(const MatmulStep& step, Int item, double sum, double size, double spread) {
  const FloatFormat format = format_of(step.result.dtype == DType::F64 ? DType::F64 : DType::F32);
  const auto length = static_cast<double>(step.k);
  // A whole ulp an addition, because tensor cores truncate.
  const double error = spread + summation_error(length, size + spread, sum, format.ulp) +
                       (size + spread > 0 ? length * format.least_normal : 0);
  const bool known = size + spread <= format.most * 0.99 || (is_nan(sum) && spread == 0);
  store(step.result, item, known ? Real{sum, sum - error, sum + error} : any_real(sum));
}

ELEMENT void run_item(const MatmulStep& step, Int item) {
  const Int batch = item / step.n / step.m;
  const Int row = batch * step.a.batch_stride + item / step.n % step.m * step.a.outer_stride;
  const Int column = batch * step.b.batch_stride + item % step.n * step.b.outer_stride;
  const bool bounded = step.a.elements.bounded || step.b.elements.bounded;
  const auto radius = [](const Real& x) { return greater(fabs(x.low - x.value), fabs(x.high - x.value)); };
  double sum = 0;
  double size = 0;
  double spread = 0;
  for (Int i = 0; i < step.k; ++i) {
    const Real a = load_real(step.a.elements, row + i * step.a.inner_stride);
    const Real b = load_real(step.b.elements, column + i * step.b.inner_stride);
    sum += a.value * b.value;
    size += fabs(a.value * b.value);
    if (bounded) spread += radius(a) * (fabs(b.value) + radius(b)) + fabs(a.value) * radius(b);
  }
  store_product(step, item, sum, size, spread);
}

// ---- Seeded data ----

/// Uniform values from `low` to `high`, which depend only on `key` and the element's offset.
struct SeedStep {
  Int items;
  Unsigned key;
  double low;
  double high;
  Elements result;
};

ELEMENT void run_item(const SeedStep& step, Int item) {
  const double uniform = static_cast<double>(scrambled(step.key + item) >> 11) * 0x1p-53;
  if (floating(step.result.dtype)) {
    return store(step.result, item, exactly(fma(uniform, step.high - step.low, step.low)));
  }
  const double value = lesser(step.low + floor(uniform * (step.high - step.low + 1)), step.high);
  store(step.result, item,
        Whole{static_cast<Int>(item == 0 && value == 0 ? step.high : value), 0});  // never all zeros
}

// ---- Comparisons ----

/// One element against its expected value. Only the fields of its type are used.
struct Mismatch {
  Int index;  ///< Row-major.
  double actual;
  Real expected;
  Int actual_whole;
  Whole expected_whole;
};

struct Tally {
  Int wrong;      ///< Outside their range.
  Int nan;        ///< Expected to be NaN.
  Int undecided;  ///< Allowed to be anything.
  Int unlike;     ///< Wrong, and infinite or NaN on either side, so left out of the two sums.
  double error_squared;
  double expected_squared;
  Mismatch first;  ///< If any is wrong.
};

/// Each item tallies one part of the elements.
struct CompareStep {
  Int items;
  Loops<2> loops;
  Deal deal;
  Elements actual;  ///< Not bounded.
  Elements expected;
  Tally* tallies;
};

/// Fills in `element`, and returns whether it is allowed.
ELEMENT bool matches(const CompareStep& step, const Offsets<2>& offsets, Mismatch& element) {
  const DType dtype = step.actual.dtype;
  if (!floating(dtype)) {
    element.actual_whole = load_whole(step.actual, offsets.of[0]).value;
    element.expected_whole = load_whole(step.expected, offsets.of[1]);
    element.actual = to_double(element.actual_whole, dtype);
    const double value = to_double(element.expected_whole.value, dtype);
    element.expected = is_finite(element.expected_whole.slack) ? exactly(value) : any_real(value);
    if (dtype == DType::Bool && element.actual_whole > 1) return false;
    return distance(element.actual_whole, element.expected_whole.value, dtype) <=
           element.expected_whole.slack;
  }
  const double actual = plain_float(step.actual, offsets.of[0]);
  const Real x = load_real(step.expected, offsets.of[1]);
  element.actual = actual;
  element.expected = {x.value, rounded(x.low, dtype), rounded(x.high, dtype)};
  if (is_any(element.expected)) return true;
  return is_nan(x.low) ? is_nan(actual) : actual >= element.expected.low && actual <= element.expected.high;
}

ELEMENT void run_item(const CompareStep& step, Int item) {
  Tally tally{};
  const Int end = end_of(step.deal, item);
  for (Int i = first_of(step.deal, item); i < end; i += step.deal.lanes) {
    Mismatch element{};
    element.index = i;
    const bool allowed = matches(step, locate(step.loops, i), element);
    const double expected = element.expected.value;
    if (!allowed && tally.wrong++ == 0) tally.first = element;
    if (is_nan(expected)) ++tally.nan;
    if (!is_finite(element.actual) || !is_finite(expected)) {
      if (!allowed) ++tally.unlike;
    } else if (!is_any(element.expected)) {
      tally.error_squared += (element.actual - expected) * (element.actual - expected);
      tally.expected_squared += expected * expected;
    }
    if (is_any(element.expected)) ++tally.undecided;
  }
  step.tallies[item] = tally;
}

}  // namespace fusescope::reference
