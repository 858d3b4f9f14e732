#include "engine/reference/uses.h"

#include <algorithm>
#include <cmath>

#include "engine/graph/convolution_node.h"
#include "engine/reference/terms.h"

namespace fusescope::reference {
namespace {

using Numbers = std::vector<double>;

/// The values of operand `which` that give `result`. Beside another tensor, each of the two is given the
/// result and the value that leaves the other as it is, so that they meet in some elements.
Numbers preimages(Pointwise op, const std::vector<Term>& x, std::size_t which, double result) {
  const Term other = x.size() > 1 ? x[which == 0 ? 1 : 0] : Term{};
  Numbers roots{std::sqrt(result), -std::sqrt(result)};
  switch (op) {
    case Pointwise::Neg: return {-result};
    case Pointwise::Abs: return {result, -result};
    case Pointwise::Square: return roots;
    case Pointwise::Sqrt: return {result * result};
    case Pointwise::Rsqrt: return {1 / (result * result)};
    case Pointwise::Reciprocal: return {1 / result};
    case Pointwise::Exp: return {std::log(result)};
    case Pointwise::Log: return {std::exp(result)};
    case Pointwise::Tanh: return {std::atanh(result)};
    case Pointwise::Sigmoid: return {std::log(result / (1 - result))};
    case Pointwise::Add: return other.node ? Numbers{result, 0} : Numbers{result - other.literal};
    case Pointwise::Sub:
      if (other.node) return {which == 0 ? result : -result, 0};
      return {which == 0 ? result + other.literal : other.literal - result};
    case Pointwise::Fma:
      if (which == 2) return {result, 0};
      return preimages(Pointwise::Mul, x, which, result - x[2].literal);
    case Pointwise::Mul:
      if (other.node == x[which].node) return roots;
      return other.node ? Numbers{result, 1} : Numbers{result / other.literal};
    case Pointwise::Div:
    case Pointwise::FloorDiv:
    case Pointwise::TruncDiv:
      if (other.node) return {which == 0 ? result : 1};
      return {which == 0 ? result * other.literal : other.literal / result};
    default: return {result};
  }
}

bool is_equality(Pointwise op) { return op == Pointwise::Eq || op == Pointwise::Ne; }

bool is_ordering(Pointwise op) { return info_of(op).rule == TypeRule::Compare && !is_equality(op); }

bool is_clamp(Pointwise op) {
  return op == Pointwise::Maximum || op == Pointwise::Minimum || op == Pointwise::Relu;
}

bool picks_by_order(Pointwise op) { return is_clamp(op) || is_ordering(op); }

bool is_division(Pointwise op) {
  return op == Pointwise::FloorDiv || op == Pointwise::TruncDiv || op == Pointwise::Remainder ||
         op == Pointwise::Fmod;
}

/// Values of operand `which` of a division that often make its quotient a whole number or a half.
Numbers multiples_for(const std::vector<Term>& x, std::size_t which) {
  // Most of these times their own reciprocal fall short of 1: 49 in f64, and those after it in f32.
  Numbers divisors{7, 49, 41, 47, 55, 61};
  if (which == 1) return divisors;
  Numbers quotients{1, 2, 4, -1, 3, 7, 1.5, 2.5};
  if (!x[1].node) {
    divisors = {x[1].literal};
    for (int quotient = 5; quotient < 128; quotient += 2) quotients.push_back(quotient);
  }
  Numbers dividends;
  for (const double quotient : quotients) {
    for (const double divisor : divisors) {
      if (std::isfinite(quotient * divisor)) dividends.push_back(quotient * divisor);
    }
  }
  return dividends;
}

void add_new(Numbers& numbers, const Numbers& added, std::size_t most) {
  for (const double value : added) {
    if (numbers.size() < most && std::ranges::count(numbers, value) == 0) numbers.push_back(value);
  }
}

/// Whether -inf in operand `which` stays -inf.
bool keeps_minus_infinity(Pointwise op, const std::vector<Term>& x, std::size_t which) {
  if (op == Pointwise::Mul || (op == Pointwise::Div && which == 0)) return x[1 - which].literal > 0;
  return op == Pointwise::Add || op == Pointwise::Where || op == Pointwise::Copy || op == Pointwise::Cast ||
         (op == Pointwise::Fma && which == 2);
}

/// Passes uses from a launch's results back to its operands.
class UseTracer {
 public:
  UseTracer(const Graph& graph, const std::set<NodeId>& operands) : graph_(graph), operands_(operands) {}

  Uses trace(const std::vector<NodeId>& results) && {
    for (const NodeId id : results) pending_[id].is_value = true;
    while (!pending_.empty()) {
      auto last = pending_.extract(std::prev(pending_.end()));
      visit(last.key(), last.mapped());
    }
    std::ranges::reverse(uses_.nodes);
    uses_.seeks_only_least = takes_minimum_ && !takes_maximum_;
    uses_.may_drop_nan = takes_float_extreme_ || (clamps_ && !tests_for_nan_);
    return std::move(uses_);
  }

 private:
  void visit(NodeId id, Use& use) {
    const Node& node = graph_[id];
    uses_.nodes.push_back(id);
    uses_.has_float_index |= use.is_index && is_float(node.type.dtype);
    if (node.type.dtype == DType::Bool)
      use = {.mask = MaskValues{}, .is_index = use.is_index, .is_reduced = use.is_reduced};
    if (operands_.contains(id)) {
      uses_.operands[id] = use;
    } else if (node.op == Op::Pointwise) {
      visit_pointwise(node, use);
    } else if (node.op == Op::Gather) {
      pass(node.inputs[0], use);
      pass(node.inputs[1], {.is_index = true});
    } else if (node.op == Op::Scatter) {
      const NodeId index = node.inputs[1];
      for (const NodeId input : node.inputs) pass(input, input == index ? Use{.is_index = true} : use);
    } else if (node.op == Op::Sort) {  // as if it compared each element with every other
      pass(node.inputs[0],
           {.boundaries = {0, 2}, .is_value = true, .is_paired = true, .is_tested_for_nan = true});
    } else if (node.op == Op::GroupedMatmul) {
      for (const NodeId input : {node.inputs[0], node.inputs[1]}) visit_reduced(node, input, use);
      pass(node.inputs[2], {.is_index = true});
    } else if (node.op == Op::Reduce || node.op == Op::ListReduce || node.op == Op::Scan ||
               node.op == Op::Matmul || node.op == Op::Convolution) {
      for (const NodeId input : node.inputs) visit_reduced(node, input, use);
    } else if (!is_barrier(node.op)) {
      for (const NodeId input : node.inputs) pass(input, use);
    }
  }

  void visit_reduced(const Node& node, NodeId input, Use use) {
    const Shape& shape = graph_[input].type.shape;
    std::int64_t length = node.op == Op::ListReduce ? element_count(shape) : 1;
    if (node.op == Op::Matmul || node.op == Op::GroupedMatmul)
      length = graph_[node.inputs[0]].type.shape.back();
    if (node.op == Op::Convolution) length = convolution_depth(graph_, node);
    for (const int axis : node.axes) length *= shape[axis];
    uses_.longest_reduction = std::max(uses_.longest_reduction, length);
    takes_maximum_ |= node.reduction == Reduction::Max && node.type.dtype != DType::Bool;
    takes_minimum_ |= node.reduction == Reduction::Min && node.type.dtype != DType::Bool;
    takes_float_extreme_ |=
        (node.reduction == Reduction::Max || node.reduction == Reduction::Min) && is_float(node.type.dtype);
    use.mask.reset();
    use.is_value = use.is_reduced = true;
    use.is_score = node.op == Op::Reduce && node.reduction == Reduction::Max;
    pass(input, use);
  }

  void visit_pointwise(const Node& node, const Use& use) {
    const Pointwise op = node.pointwise;
    const std::vector<Term> x = with_constants(terms_of(node));
    clamps_ |= (is_clamp(op) || spells_a_clamp(node)) && is_float(node.type.dtype);
    if (is_equality(op) && x[0].node && x[0].node == x[1].node) {
      tests_for_nan_ = true;
      return pass(*x[0].node,
                  {.is_index = use.is_index, .is_reduced = use.is_reduced, .is_tested_for_nan = true});
    }
    // A constant's nodes are visited too, so that Uses::nodes is whole.
    for (const NodeId input : node.inputs) pending_.try_emplace(input);
    for (std::size_t which = 0; which < x.size(); ++which) {
      if (!x[which].node) continue;
      Use own = node.type.dtype == DType::Bool ? Use{} : inherited(op, x, which, use);
      own.is_index = use.is_index;
      own.is_reduced = use.is_reduced;
      add_own_boundaries(node, x, which, own);
      if (rounds_quotient(op, x, use)) own.multiples = multiples_for(x, which);
      if (info_of(op).rule == TypeRule::Compare) {
        own.is_paired = x[1 - which].node.has_value();
        own.is_tested_for_nan = is_ordering(op) && std::isinf(x[1 - which].literal);
        tests_for_nan_ |= own.is_tested_for_nan;
      }
      pass(*x[which].node, own);
    }
  }

  /// Whether it is a `where` that picks one of the two values that its condition orders.
  bool spells_a_clamp(const Node& node) const {
    if (node.pointwise != Pointwise::Where) return false;
    const std::vector<Term> x = with_constants(terms_of(node));
    const Node* test = x[0].node ? computed_origin(*x[0].node, Op::Pointwise) : nullptr;
    if (test == nullptr || !is_ordering(test->pointwise)) return false;
    const auto is_picked = [&](const Term& term) { return term == x[1] || term == x[2]; };
    return std::ranges::all_of(with_constants(terms_of(*test)), is_picked);
  }

  static bool rounds_quotient(Pointwise op, const std::vector<Term>& x, const Use& use) {
    if (op == Pointwise::Div) return !use.boundaries.empty();
    // The multiples of a fraction are rounded, and right ways to take a remainder differ on those.
    return is_division(op) && x[1].literal == std::trunc(x[1].literal);
  }

  static Use inherited(Pointwise op, const std::vector<Term>& x, std::size_t which, const Use& use) {
    const auto leading_to = [&](const Numbers& results) {
      Numbers values;
      for (const double result : results) {
        for (const double value : preimages(op, x, which, result)) {
          if (std::isfinite(value) || (std::isinf(value) && std::isinf(result))) values.push_back(value);
        }
      }
      return values;
    };
    Use own{.boundaries = leading_to(use.boundaries),
            .multiples = leading_to(use.multiples),
            .is_value = use.is_value,
            .is_score = use.is_score && keeps_minus_infinity(op, x, which),
            .is_paired = use.is_paired,
            .is_tested_for_nan = use.is_tested_for_nan};
    const bool is_alone =
        std::ranges::count_if(x, [](const Term& term) { return term.node.has_value(); }) == 1;
    own.is_divisor = use.is_divisor && (op == Pointwise::Copy || op == Pointwise::Cast);
    if (use.mask && is_alone) {
      const MaskValues mask{preimages(op, x, which, use.mask->set)[0],
                            preimages(op, x, which, use.mask->clear)[0]};
      if (!std::isnan(mask.set) && std::isfinite(mask.clear)) own.mask = mask;
    }
    return own;
  }

  void add_own_boundaries(const Node& node, const std::vector<Term>& x, std::size_t which, Use& use) const {
    const Pointwise op = node.pointwise;
    const Term other = x.size() == 2 ? x[1 - which] : Term{};
    const auto add = [&](const Numbers& values) {
      use.boundaries.insert(use.boundaries.begin(), values.begin(), values.end());
    };
    const bool tests_for_zero = node.type.dtype == DType::Bool && info_of(op).rule != TypeRule::Compare;
    const bool truncates = op == Pointwise::Cast && is_float(node.operand_type) && !is_float(node.type.dtype);
    if (other.node && (is_equality(op) || picks_by_order(op))) {
      add(meeting_points(*other.node));
    } else if (is_equality(op) && !std::isnan(other.literal)) {
      add({other.literal});
      use.mask = MaskValues{other.literal, other.literal == 0 ? 1.0 : 0.0};
    } else if (picks_by_order(op) || op == Pointwise::Sign || op == Pointwise::Abs) {
      if (std::isfinite(other.literal) || (is_ordering(op) && std::isinf(other.literal)))
        add({other.literal});
    } else if (tests_for_zero) {
      add({0});
      use.mask = MaskValues{};
    } else if (op == Pointwise::Round) {
      add({0.5, 1.5, -2.5});
    } else if (op == Pointwise::Floor || op == Pointwise::Ceil || op == Pointwise::Trunc || truncates) {
      add({0, 1, -1});
    } else if (is_division(op)) {
      use.is_divisor = which == 1 && !is_float(node.operand_type);
      add(which == 0 && !other.node ? Numbers{other.literal, -other.literal} : Numbers{2, -2});
    } else if (op == Pointwise::Mul && other.literal <= kHidesAScore) {
      use.mask = MaskValues{};
      use.is_value = false;
    }
  }

  /// Where a tensor can be made equal to `other`: at its first, middle and last position if it counts them.
  /// Otherwise the two are given the same few values.
  Numbers meeting_points(NodeId other) const {
    const Node* iota = computed_origin(other, Op::Iota);
    if (iota == nullptr) return {0, 2};
    const auto at = [&](std::int64_t position) {
      return static_cast<double>(iota->start) +
             static_cast<double>(iota->step) * static_cast<double>(position);
    };
    return {at(0), at(iota->type.shape[0] / 2), at(iota->type.shape[0] - 1)};
  }

  std::vector<Term> with_constants(std::vector<Term> terms) const {
    for (Term& term : terms) {
      const Node* full = term.node ? computed_origin(*term.node, Op::Full) : nullptr;
      if (full != nullptr) term = {{}, as_double(full->literals.at(0).value())};
    }
    return terms;
  }

  /// The node under any views and conversions, if it is an `op` that the launch computes itself.
  const Node* computed_origin(NodeId id, Op op) const {
    while (!operands_.contains(id) && passes_values_on(graph_[id])) id = graph_[id].inputs[0];
    return !operands_.contains(id) && graph_[id].op == op ? &graph_[id] : nullptr;
  }

  void pass(NodeId id, const Use& added) {
    constexpr std::size_t kMostBoundaries = 32;
    constexpr std::size_t kMostMultiples = 96;
    Use& use = pending_[id];
    add_new(use.boundaries, added.boundaries, kMostBoundaries);
    add_new(use.multiples, added.multiples, kMostMultiples);
    if (!use.mask) use.mask = added.mask;
    use.is_value |= added.is_value;
    use.is_index |= added.is_index;
    use.is_divisor |= added.is_divisor;
    use.is_reduced |= added.is_reduced;
    use.is_score |= added.is_score;
    use.is_paired |= added.is_paired;
    use.is_tested_for_nan |= added.is_tested_for_nan;
  }

  const Graph& graph_;
  const std::set<NodeId>& operands_;
  std::map<NodeId, Use> pending_;  ///< The last of these has heard from all its readers.
  Uses uses_;
  bool takes_maximum_ = false;
  bool takes_minimum_ = false;
  bool takes_float_extreme_ = false;
  bool clamps_ = false;
  bool tests_for_nan_ = false;
};

}  // namespace

Uses trace_uses(const Graph& graph, const std::vector<NodeId>& results, const std::set<NodeId>& operands) {
  return UseTracer(graph, operands).trace(results);
}

}  // namespace fusescope::reference
