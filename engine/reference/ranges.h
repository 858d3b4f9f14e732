// Working on the ranges that the reference's values carry.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "engine/reference/operations.h"
#include "engine/reference/slabs.h"

namespace fusescope::reference {

/// Ranges that overlap leave a test for equality uncertain, yet a float equals itself unless it is NaN, and
/// some element equals the maximum of its row. Where `node` is such a test of the values `in`, this takes
/// that uncertainty out of its `result`. `computed` are the nodes whose values were not given, in order.
void refine_equality(ReferenceMachine& machine, const Graph& graph, const std::vector<NodeId>& computed,
                     const Node& node, const std::vector<Value>& in, const Value& result);

/// The maximum or minimum that `node` tests a row's elements against, if any. Such a test needs whole rows.
const Node* extreme_tested_by(const Graph& graph, const std::vector<NodeId>& computed, const Node& node);

/// A copy of the floats `expected`, whose ranges also allow an error of `relative` times the value plus
/// `absolute`. With `forgives_overflow`, an element that is not finite may be anything.
Value widened(ReferenceMachine& machine, const Value& expected, double relative, double absolute,
              bool forgives_overflow);

/// When a comparison says nothing of an element.
struct Cutoffs {
  /// Its range is wider than this, than half its value and than half the tensor's typical size.
  double width = 1e-30;
  bool nan = true;  ///< Or it is expected to be NaN.
};

/// Whether a comparison that gave `difference` surely said something of every element.
bool is_conclusive(const Difference& difference, const Cutoffs& cutoffs = {});

/// Which elements of one tensor have been judged, over several sets of inputs.
class Coverage {
 public:
  /// For more sets than one, it may take a byte for each element.
  Coverage(Shape shape, bool expects_more_sets)
      : shape_(std::move(shape)), expects_more_sets_(expects_more_sets) {}

  /// `difference` came from comparing with that one of `expected`'s targets.
  void add(ReferenceMachine& machine, const Expectation& expected, std::size_t target,
           const Difference& difference, const Cutoffs& cutoffs = {});
  /// Those that no set has judged. A part of the work can be inconclusive in other elements each time, as one
  /// side of a `where` can. So while every set leaves over a quarter inconclusive, this is the best set's
  /// count.
  std::int64_t unjudged() const;

 private:
  Shape shape_;
  bool expects_more_sets_;
  std::int64_t never_judged_ = 0;
  std::optional<std::int64_t> least_in_one_set_;
  std::optional<Value> open_;  ///< A bool for each element.
};

}  // namespace fusescope::reference
