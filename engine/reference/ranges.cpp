#include "engine/reference/ranges.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/reference/fields.h"
#include "engine/reference/numbers.h"

namespace fusescope::reference {
namespace {

// ---- Tests for equality ----

void refine_test_for_nan(ReferenceMachine& machine, Pointwise op, const Value& x, const Value& result) {
  using enum Pointwise;
  const PlainOps plain{machine, result.type.shape};
  const RangeFields range = range_fields(x);
  const auto [value, slack] = whole_fields(result);
  const Value is_any =
      plain(LogicalAnd, {plain(Eq, {range.low, -infinity()}), plain(Eq, {range.high, infinity()})});
  assign(machine, value, Where, DType::I64, {is_any, value, plain(op, {range.low, range.low})});
  assign(machine, slack, Cast, DType::Bool, {is_any});
}

/// Where only one element of a row may equal its extreme, that one does.
void refine_sole_extreme(ReferenceMachine& machine, const Node& extreme, const Value& result) {
  using enum Pointwise;
  const auto [value, slack] = whole_fields(result);
  Shape rows = result.type.shape;
  for (const int axis : extreme.axes) rows[axis] = 1;
  const Value candidates = allocate(machine, DType::F64, rows, false);
  reduce(machine, candidates, Reduction::Sum, PlainOps{machine, result.type.shape}(Maximum, {value, slack}),
         extreme.axes, DType::F64);
  const Value is_sole = PlainOps{machine, rows}(Eq, {candidates, 1.0});
  assign(machine, slack, Where, DType::F64, {is_sole, 0.0, slack});
}

/// Whether `node` is the maximum or minimum of x over more than one element, with those axes kept.
bool is_extreme_of(const Graph& graph, const Node& node, NodeId x) {
  const TensorType& all = graph[x].type;
  return node.op == Op::Reduce && (node.reduction == Reduction::Max || node.reduction == Reduction::Min) &&
         node.inputs[0] == x && node.type.dtype == all.dtype &&
         element_count(node.type) < element_count(all) &&
         (node.type.shape.size() == all.shape.size() || node.type.shape.empty());
}

// ---- Elements of which a comparison says nothing ----

double widest_useful(const Difference& difference, const Cutoffs& cutoffs) {
  return std::max(cutoffs.width, difference.typical / 2);
}

Value inconclusive_elements(ReferenceMachine& machine, const Value& expected, const Difference& difference,
                            const Cutoffs& cutoffs) {
  using enum Pointwise;
  const PlainOps plain{machine, expected.type.shape};
  const auto too_wide = [&](const Value& value, const Value& width) {
    const Value is_narrow = plain(Lt, {width, plain(Mul, {plain(Abs, {value}), 0.5})});
    return plain(LogicalAnd,
                 {plain(Gt, {width, widest_useful(difference, cutoffs)}), plain(LogicalNot, {is_narrow})});
  };
  const DType dtype = expected.type.dtype;
  if (!is_float(dtype)) {
    if (!expected.bounded) return plain(Cast, {0.0}, DType::Bool);
    const auto [value, slack] = whole_fields(expected);
    return too_wide(value, plain(Mul, {slack, 2.0}));
  }
  const auto [value, low, high] = range_fields(expected);
  // The ends count as they are stored, but for the type that has no infinity.
  const DType stored = dtype == DType::F8E4M3 ? DType::F32 : dtype;
  const Value wide = too_wide(value, plain(Sub, {plain(Copy, {high}, stored), plain(Copy, {low}, stored)}));
  return cutoffs.nan ? plain(LogicalOr, {wide, plain(Ne, {low, low})}) : wide;
}

std::int64_t count_set(ReferenceMachine& machine, const Value& flags) {
  const Value total = allocate(machine, DType::I64, {}, false);
  reduce(machine, total, Reduction::Sum, {flags.first, contiguous(DType::Bool, {element_count(flags.type)})},
         {0}, DType::I64);
  std::int64_t count = 0;
  std::memcpy(&count, download(machine, total).data(), sizeof(count));
  return count;
}

}  // namespace

const Node* extreme_tested_by(const Graph& graph, const std::vector<NodeId>& computed, const Node& node) {
  if (node.op != Op::Pointwise || node.pointwise != Pointwise::Eq || node.inputs.size() != 2) return nullptr;
  for (const int side : {0, 1}) {
    const NodeId extreme = node.inputs[side];
    if (std::ranges::binary_search(computed, extreme) &&
        is_extreme_of(graph, graph[extreme], node.inputs[1 - side]))
      return &graph[extreme];
  }
  return nullptr;
}

void refine_equality(ReferenceMachine& machine, const Graph& graph, const std::vector<NodeId>& computed,
                     const Node& node, const std::vector<Value>& in, const Value& result) {
  const bool is_test = node.pointwise == Pointwise::Eq || node.pointwise == Pointwise::Ne;
  if (node.op != Op::Pointwise || !is_test || in.size() != 2 || !is_float(in[0].type.dtype)) return;
  if (!in[0].bounded || !in[1].bounded) return;
  if (node.inputs[0] == node.inputs[1]) return refine_test_for_nan(machine, node.pointwise, in[0], result);
  if (const Node* extreme = extreme_tested_by(graph, computed, node))
    refine_sole_extreme(machine, *extreme, result);
}

Value widened(ReferenceMachine& machine, const Value& expected, double relative, double absolute,
              bool forgives_overflow) {
  using enum Pointwise;
  const PlainOps plain{machine, expected.type.shape};
  Value result = packed(machine, expected, true);
  const auto [value, low, high] = range_fields(result);
  const Value size = plain(Abs, {value});
  const Value has_size = plain(Lt, {size, infinity()});
  const Value margin = plain(Fma, {size, relative, absolute});
  const auto move_end = [&](const Value& end, Pointwise op, double furthest) {
    const Argument otherwise = forgives_overflow ? Argument(furthest) : Argument(end);
    assign(machine, end, Where, DType::F64, {has_size, plain(op, {end, margin}), otherwise});
  };
  move_end(low, Sub, -infinity());
  move_end(high, Add, infinity());
  return result;
}

bool is_conclusive(const Difference& difference, const Cutoffs& cutoffs) {
  return difference.widest <= widest_useful(difference, cutoffs) && !(cutoffs.nan && difference.nan > 0);
}

void Coverage::add(ReferenceMachine& machine, const Expectation& expected, std::size_t target,
                   const Difference& difference, const Cutoffs& cutoffs) {
  if (least_in_one_set_ && unjudged() == 0) return;
  if (is_conclusive(difference, cutoffs)) {
    least_in_one_set_ = never_judged_ = 0;
    open_.reset();
    return;
  }
  const bool is_first = !least_in_one_set_;
  if (is_first && expects_more_sets_) open_ = allocate(machine, DType::Bool, shape_, false);
  std::int64_t in_this_set = 0;
  never_judged_ = 0;
  const auto add_slab = [&](const Expectation::Slab& slab) {
    Value open = inconclusive_elements(machine, slab.value, difference, cutoffs);
    const std::int64_t count = count_set(machine, open);
    in_this_set += count;
    if (!is_first)
      open =
          PlainOps{machine, slab.box.size}(Pointwise::LogicalAnd, {part_of(open_.value(), slab.box), open});
    never_judged_ += is_first ? count : count_set(machine, open);
    if (open_) copy(machine, part_of(*open_, slab.box), open);
  };
  expected.for_each_slab(add_slab, target);
  least_in_one_set_ = std::min(least_in_one_set_.value_or(in_this_set), in_this_set);
}

std::int64_t Coverage::unjudged() const {
  const std::int64_t least = least_in_one_set_.value_or(0);
  return least > element_count(shape_) / 4 ? least : never_judged_;
}

}  // namespace fusescope::reference
