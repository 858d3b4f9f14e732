// Ops that look for values among others.

#include <algorithm>
#include <limits>

#include "engine/import/aten/picks.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

NodeId in_common_type(GraphBuilder& b, const Operand& x, const Operand& other) {
  const DType dtype = promoted_type(b.graph(), {x, other});
  return is_number(b.graph(), x) ? b.full(dtype, {}, x) : b.cast(std::get<NodeId>(x), dtype);
}

Results search_sorted(GraphBuilder& b, const Arguments& a) {
  const Operand sought = a.operand("self");
  NodeId sorted = in_common_type(b, a.tensor("sorted"), sought);
  NodeId values = in_common_type(b, sought, a.tensor("sorted"));
  const Shape shape = b.shape(values);
  const Shape lines = b.shape(sorted);
  if (lines.size() == 1) {
    values = flattened(b, values);
  } else if (lines.empty() || lines.size() != shape.size() ||
             !std::equal(lines.begin(), lines.end() - 1, shape.begin())) {
    throw UserError(fmt::format("{} cannot be searched for {}", to_string(lines), to_string(shape)));
  }
  if (a.has("sorter"))
    sorted = b.gather(sorted, static_cast<int>(lines.size()) - 1, tensor_like(b, a, "sorter", "sorted"));
  const NodeId found = sorted_position(b, sorted, values, a.flag("right") || a.word("side") == "right");
  return b.reshape(b.cast(found, a.flag("out_int32") ? DType::I32 : DType::I64), shape);
}

Results is_in(GraphBuilder& b, const Arguments& a) {
  const NodeId x = in_common_type(b, a.operand("self"), a.operand("others"));
  const NodeId others = flattened(b, in_common_type(b, a.operand("others"), a.operand("self")));
  if (b.shape(others)[0] == 0) return b.full(DType::Bool, b.shape(x), a.flag("invert"));
  const int last = static_cast<int>(b.rank(x));
  const Term found =
      Term(b, b.unsqueeze(x, last)).apply(Pointwise::Eq, others).reduce(Reduction::Max, {last}, false);
  return (a.flag("invert") ? found.apply(Pointwise::LogicalNot) : found).node();
}

// Position i, counts[i] times. The size of the result would depend on the data if the call did not give it.
NodeId repeated_positions(GraphBuilder& b, NodeId counts, const Arguments& a) {
  if (!a.has("output_size")) throw Unsupported();
  if (b.rank(counts) != 1) throw UserError("the repeats must be a vector");
  const NodeId ends = b.scan(Reduction::Sum, counts, 0, DType::I64);
  const Term run(b, sorted_position(b, ends, b.iota(DType::I64, a.integer("output_size")), true));
  return run.apply(Pointwise::Minimum, b.shape(counts)[0] - 1).to(b.dtype(counts));
}

Results repeat_positions(GraphBuilder& b, const Arguments& a) {
  return repeated_positions(b, a.tensor("repeats"), a);
}

Results repeat_unevenly(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.has("dim") ? with_an_axis(b, a.tensor()) : flattened(b, a.tensor());
  const int axis = axis_of(b, x, a, 0);
  return take(b, x, axis, repeated_positions(b, b.expand(a.tensor("repeats"), {b.shape(x)[axis]}), a));
}

// How many elements on or below a diagonal lie in the rows before each of `rows`.
Term lower_triangle_before(GraphBuilder& b, NodeId rows, std::int64_t columns, std::int64_t diagonal) {
  // The sum of min(j, columns) for j from 1 to n.
  const auto ramp = [&](const Term& n) {
    const Term rising = n.clamp(false, columns);
    const Term triangle = rising.fma(rising, rising).apply(Pointwise::ShiftRight, true);
    return (n - columns).apply(Pointwise::Relu).fma(columns, triangle);
  };
  const Term above = ramp({b, b.full(DType::I64, {}, diagonal)});
  return ramp(Term(b, rows) + diagonal) - above;
}

// Each element of the triangle searches for its row among the rows' ends.
template <bool kIsUpper>
Results triangle_indices(GraphBuilder& b, const Arguments& a) {
  const std::int64_t rows = a.integer("row");
  const std::int64_t columns = a.integer("col");
  check_shape({rows, columns});
  // An upper triangle is what the lower one under it leaves.
  const std::int64_t diagonal = std::clamp(a.integer("offset", 0), -rows, columns) - (kIsUpper ? 1 : 0);
  const auto ramp = [&](std::int64_t n) {
    const std::int64_t rising = std::clamp<std::int64_t>(n, 0, columns);
    return rising * (rising + 1) / 2 + std::max<std::int64_t>(n - columns, 0) * columns;
  };
  if (columns > std::numeric_limits<std::int32_t>::max()) throw Unsupported();
  const std::int64_t lower = ramp(rows + diagonal) - ramp(diagonal);
  const std::int64_t count = kIsUpper ? rows * columns - lower : lower;
  const DType dtype = a.dtype("dtype", DType::I64);
  if (count == 0) return b.full(dtype, {2, 0}, false);
  const auto before = [&](NodeId row) {
    const Term below = lower_triangle_before(b, row, columns, diagonal);
    return kIsUpper ? Term(b, row) * columns - below : below;
  };
  const Term element(b, b.iota(DType::I64, count));
  const NodeId ends = before(b.iota(DType::I64, rows, 1)).node();
  const Term row(b, b.cast(sorted_position(b, ends, element.node(), true), DType::I64));
  const Term column =
      kIsUpper ? element - before((row + true).node()) + columns : element - before(row.node());
  return Term(b, b.reshape(b.cast(b.iota(DType::I32, 2), DType::Bool), {2, 1})).where(column, row).to(dtype);
}

}  // namespace

// A binary search, with as many rounds as the longest one takes.
NodeId sorted_position(GraphBuilder& builder, NodeId sorted, NodeId values, bool after) {
  using enum Pointwise;
  constexpr std::int64_t kOne = 1;
  const int last = static_cast<int>(builder.rank(sorted)) - 1;
  const std::int64_t length = builder.shape(sorted)[last];
  const DType counter = counting_type(2 * length);
  Term start(builder, builder.full(counter, builder.shape(values), false));
  Term end(builder, builder.full(counter, builder.shape(values), length));
  for (std::int64_t left = length; left > 0; left /= 2) {
    const Term middle = (start + end).apply(ShiftRight, kOne);
    const Term probe(builder, builder.gather(sorted, last, middle.apply(Minimum, length - 1).node()));
    const Term is_before = probe.apply(after ? Gt : Ge, values).apply(LogicalOr, start.apply(Eq, end));
    start = is_before.where(start, middle + kOne);
    end = is_before.where(middle, end);
  }
  return start.node();
}

const OpRows kSearchRows{
    {"searchsorted", "sorted self out_int32 right side sorter", search_sorted},
    {"bucketize", "self sorted out_int32 right", search_sorted},
    {"isin", "self others assume_unique invert", is_in},
    {"repeat_interleave.Tensor", "repeats output_size", repeat_positions},
    {"repeat_interleave.self_Tensor", "self repeats dim output_size", repeat_unevenly},
    {"tril_indices", "row col offset dtype", triangle_indices<false>},
    {"triu_indices", "row col offset dtype", triangle_indices<true>},
};

}  // namespace fusescope::aten
