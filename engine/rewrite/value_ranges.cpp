#include "engine/rewrite/value_ranges.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/graph/constant_cone.h"
#include "engine/reference/fields.h"
#include "engine/reference/interpreter.h"
#include "engine/reference/parts.h"

namespace fusescope::rewriting {
namespace {

using reference::Box;

constexpr std::int64_t kMostComputed = 1 << 14;
/// For a tensor that interval arithmetic cannot take, such as a running sum.
constexpr std::int64_t kMostComputedIfNeeded = 1 << 22;
/// Any type that arithmetic is done in holds the integers up to this.
constexpr double kMostWhole = 1 << 24;

Range hull(const Range& a, const Range& b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
Range truth(bool may_be_false, bool may_be_true) {
  return {may_be_false ? 0.0 : 1.0, may_be_true ? 1.0 : 0.0};
}
Range as_bool(const Range& x) { return truth(x.low <= 0 && x.high >= 0, x.low != 0 || x.high != 0); }
Range negated(const Range& x) { return {-x.high, -x.low}; }
Range opposite(const Range& x) { return {1 - x.high, 1 - x.low}; }
Range less(const Range& a, const Range& b) { return truth(a.high >= b.low, a.low < b.high); }
Range least(const Range& a, const Range& b) { return {std::min(a.low, b.low), std::min(a.high, b.high)}; }
Range most(const Range& a, const Range& b) { return {std::max(a.low, b.low), std::max(a.high, b.high)}; }
Range differ(const Range& a, const Range& b) { return most(less(a, b), less(b, a)); }

/// Infinities can make a NaN inside a range, even where its ends are numbers.
std::optional<Range> sum(const Range& a, const Range& b) {
  if (std::isnan(a.low + b.high) || std::isnan(a.high + b.low)) return std::nullopt;
  return Range{a.low + b.low, a.high + b.high};
}

std::optional<Range> product(const Range& a, const Range& b) {
  const auto may_be_infinite = [](const Range& x) { return std::isinf(x.low) || std::isinf(x.high); };
  if ((may_be_infinite(a) && as_bool(b).low == 0) || (may_be_infinite(b) && as_bool(a).low == 0))
    return std::nullopt;
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return Range{low, high};
}

/// No float of 16 bits or more rounds `x` to below this.
double below_any_rounding(double x, DType dtype) {
  if (std::abs(x) <= 256 && x == std::trunc(x)) return x;
  const double overflow = dtype == DType::F16 ? 65504 : 3e38;
  if (x < -overflow) return -HUGE_VAL;
  return x > overflow ? overflow : x - std::abs(x) / 256 - 0x1p-24;
}

/// What the values can become in the type. Empty where an integer might wrap, or lose digits as a float.
std::optional<Range> held_in(std::optional<Range> x, DType dtype) {
  if (!x || std::isnan(x->low) || std::isnan(x->high) || is_fp8(dtype)) return std::nullopt;
  if (dtype == DType::Bool) return as_bool(*x);
  if (is_float(dtype)) return Range{below_any_rounding(x->low, dtype), -below_any_rounding(-x->high, dtype)};
  const double limit = std::min(kMostWhole, std::ldexp(1.0, 8 * size_of(dtype) - 1) - 1);
  const bool is_signed =
      dtype == DType::I8 || dtype == DType::I16 || dtype == DType::I32 || dtype == DType::I64;
  if (x->high > limit || x->low < (is_signed ? -limit : 0)) return std::nullopt;
  return Range{std::trunc(x->low), std::trunc(x->high)};
}

std::optional<Range> applied(Pointwise op, DType operand_type, const std::vector<Range>& x) {
  using enum Pointwise;
  const auto of_bools = [&](const Range& result) {
    return operand_type == DType::Bool ? std::optional(result) : std::nullopt;
  };
  switch (op) {
    case Copy:
    case Cast: return x[0];
    case Add: return sum(x[0], x[1]);
    case Sub: return sum(x[0], negated(x[1]));
    case Mul: return product(x[0], x[1]);
    case Fma: {
      const std::optional<Range> scaled = product(x[0], x[1]);
      return scaled ? sum(*scaled, x[2]) : std::nullopt;
    }
    case Neg: return negated(x[0]);
    case Abs: return most(most(x[0], negated(x[0])), {});
    case Maximum: return most(x[0], x[1]);
    case Minimum: return least(x[0], x[1]);
    case Lt: return less(x[0], x[1]);
    case Gt: return less(x[1], x[0]);
    case Le: return opposite(less(x[1], x[0]));
    case Ge: return opposite(less(x[0], x[1]));
    case Ne: return differ(x[0], x[1]);
    case Eq: return opposite(differ(x[0], x[1]));
    case LogicalAnd:
    case BitwiseAnd: return of_bools(least(x[0], x[1]));
    case LogicalOr:
    case BitwiseOr: return of_bools(most(x[0], x[1]));
    case LogicalNot:
    case BitwiseNot: return of_bools(opposite(x[0]));
    case Where: return x[0].low == 1 ? x[1] : x[0].high == 0 ? x[2] : hull(x[1], x[2]);
    default: return std::nullopt;
  }
}

Range range_of(const Scalar& literal) {
  const double number = std::visit([](auto each) { return static_cast<double>(each); }, literal);
  return {number, number};
}

bool only_moves_elements(Op op) { return is_view(op) || op == Op::Cat || op == Op::SliceScatter; }

/// Whether the node and all that it needs are small.
bool is_cheap(const Graph& graph, NodeId node) {
  const std::vector<NodeId> cone = constant_cone(graph, node).value();
  return std::ranges::all_of(cone, [&](NodeId each) {
    return is_view(graph[each].op) || element_count(graph[each].type) <= kMostComputedIfNeeded;
  });
}

std::vector<double> doubles_of(ReferenceMachine& machine, const reference::Value& value) {
  const reference::Value wide =
      reference::pointwise(machine, Pointwise::Cast, value.type.dtype, {value}, DType::F64, value.type.shape);
  const std::string bytes = reference::download(machine, reference::packed(machine, wide, false));
  std::vector<double> numbers(bytes.size() / sizeof(double));
  std::memcpy(numbers.data(), bytes.data(), bytes.size());
  return numbers;
}

void add_elements(const Range* elements, const Shape& strides, const Box& box, std::size_t axis, Range& all) {
  if (axis == strides.size()) {
    all = hull(all, *elements);
    return;
  }
  for (std::int64_t i = box.start[axis]; i < box.start[axis] + box.size[axis]; ++i)
    add_elements(elements + i * strides[axis], strides, box, axis + 1, all);
}

}  // namespace

bool is_computed_whole(const Graph& graph, NodeId node) {
  const Op op = graph[node].op;
  const auto is_small = [&](NodeId each) { return element_count(graph[each].type) <= kMostComputed; };
  // A small view of a large tensor is taken without computing that.
  return (op != Op::Pointwise && !only_moves_elements(op)) ||
         (is_small(node) && is_small(base_of(graph, node)));
}

ValueRanges::ValueRanges(const Graph& graph) : graph_(graph) {}
ValueRanges::~ValueRanges() = default;

std::optional<Range> ValueRanges::of(NodeId node, const Box& box) {
  const Node& own = graph_[node];
  if (own.op == Op::Full && own.inputs.empty())
    return held_in(range_of(own.literals[0].value()), own.type.dtype);
  if (!is_computed_whole(graph_, node)) return of_large(node, box);
  const auto known = elements_.find(node);
  const std::vector<Range>& elements = known != elements_.end() ? known->second : elements_of(node);
  if (elements.empty()) return std::nullopt;
  Range all{HUGE_VAL, -HUGE_VAL};
  add_elements(elements.data(), contiguous(own.type.dtype, own.type.shape).strides, box, 0, all);
  return all;
}

std::optional<Range> ValueRanges::of_large(NodeId node, const Box& box) {
  const Node& own = graph_[node];
  const std::vector<Box> boxes =
      reference::operand_boxes(graph_, own, reference::computable_box(graph_, own, box));
  if (own.op == Op::Pointwise) return of_pointwise(own, boxes);
  std::optional<Range> all;
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    if (boxes[i].is_empty()) continue;
    const std::optional<Range> part = of(own.inputs[i], boxes[i]);
    if (!part) return std::nullopt;
    all = hull(all.value_or(*part), *part);
  }
  return all;
}

std::optional<Range> ValueRanges::of_pointwise(const Node& node, const std::vector<Box>& boxes) {
  std::vector<Range> operands;
  std::size_t next = 0;
  for (const std::optional<Scalar>& literal : node.literals) {
    std::optional<Range> operand = literal ? range_of(*literal) : of(node.inputs[next], boxes[next]);
    const bool is_converted = literal || graph_[node.inputs[next++]].type.dtype != node.operand_type;
    const bool is_condition = node.pointwise == Pointwise::Where && operands.empty();
    if (is_converted && !is_condition) operand = held_in(operand, node.operand_type);
    if (!operand) return std::nullopt;
    operands.push_back(*operand);
  }
  return held_in(applied(node.pointwise, node.operand_type, operands), node.type.dtype);
}

const std::vector<Range>& ValueRanges::elements_of(NodeId node) {
  std::vector<Range>& elements = elements_[node];
  if (!is_cheap(graph_, node)) return elements;
  if (!machine_) machine_ = make_host_machine();
  try {
    const auto nothing_known = [](NodeId) { return std::nullopt; };
    const reference::Value value = reference::interpret(*machine_, graph_, {node}, nothing_known)[0];
    const bool has_ranges = is_float(value.type.dtype);
    if (!has_ranges && value.bounded &&
        std::ranges::any_of(doubles_of(*machine_, reference::whole_fields(value).second),
                            [](double slack) { return slack != 0; }))
      return elements;
    const std::vector<double> lows =
        doubles_of(*machine_, has_ranges ? reference::range_fields(value).low : value);
    const std::vector<double> highs =
        has_ranges ? doubles_of(*machine_, reference::range_fields(value).high) : lows;
    const auto is_unusable = [&](double x) {
      return std::isnan(x) || (!has_ranges && std::abs(x) > kMostWhole);
    };
    if (std::ranges::any_of(lows, is_unusable) || std::ranges::any_of(highs, is_unusable)) return elements;
    for (std::size_t i = 0; i < lows.size(); ++i) elements.push_back({lows[i], highs[i]});
  } catch (const reference::IndexError&) {
    elements.clear();  // running the graph will report it
  }
  return elements;
}

}  // namespace fusescope::rewriting
