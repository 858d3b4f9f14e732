#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "engine/reference/interpreter.h"
#include "engine/reference/operations.h"

namespace fusescope::reference {

/// The reference's values of some nodes, a slab at a time, so that tensors of any size can be checked. Each
/// element has the range that it would have if the tensors were computed whole.
class Expectation {
 public:
  struct Slab {
    std::size_t target = 0;  ///< Its position among the targets.
    Box box;
    Value value;
  };
  using Visitor = std::function<void(const Slab&)>;

  /// It takes about `bytes` of the machine's memory, a visitor's work on a slab included, or more for an op
  /// that cannot be cut so small. Results that fit are computed now. Others are computed for each visit, so
  /// the known values must stay as they are. Throws IndexError, as no visit then does.
  Expectation(ReferenceMachine& machine, const Graph& graph, const std::vector<NodeId>& targets,
              const KnownValues& known, const std::optional<Ranks>& ranks = Ranks{},
              double bytes = std::numeric_limits<double>::infinity());

  /// Visits each element of every target once, or of `only` that one.
  void for_each_slab(const Visitor& visit, std::optional<std::size_t> only = {}) const;

  /// What a comparison should take in place of a slab's value.
  using Adjustment = std::function<Value(const Value&)>;
  /// Each of `actual` is exact, and has its target's shape and dtype.
  std::vector<Difference> compare(const std::vector<Value>& actual) const;
  Difference compare(std::size_t target, const Value& actual, const Adjustment& adjusted) const;

 private:
  ReferenceMachine* machine_;
  std::vector<Part> targets_;
  double share_;  ///< Of the bytes, for each of the kept results, the work on a slab, and a visitor.
  std::unique_ptr<Interpreter> interpreter_;  ///< Null when the results are kept.
  std::vector<Slab> kept_;
};

/// The most that an Expectation with no limit would take for these nodes' values.
double reference_bytes(const Graph& graph, const std::vector<NodeId>& nodes);

}  // namespace fusescope::reference
