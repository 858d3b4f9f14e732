#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/reference/box.h"
#include "engine/reference/machine.h"
#include "engine/reference/value.h"

namespace fusescope::reference {

// Whole-tensor operations. Each queues a step or two on a machine, and gives a row-major result.

/// Elements that are not yet set.
Value allocate(ReferenceMachine& machine, DType dtype, const Shape& shape, bool bounded);

Value full(ReferenceMachine& machine, DType dtype, const Shape& shape, Scalar literal);
Value iota(ReferenceMachine& machine, DType dtype, std::int64_t count, std::int64_t start, std::int64_t step);
/// Elements that may be anything.
Value unknown(ReferenceMachine& machine, DType dtype, const Shape& shape);
/// Sets `count` exact elements to uniform values from `low` to `high`, the same for one key on any machine.
void fill_uniform(ReferenceMachine& machine, std::byte* first, DType dtype, std::int64_t count,
                  std::uint64_t key, double low, double high);

/// Between tensors of one shape and dtype.
void copy(ReferenceMachine& machine, const Value& to, const Value& from);
/// A copy. One that is not `bounded` has x's values rounded to their type.
Value packed(ReferenceMachine& machine, const Value& x, bool bounded);

using Argument = std::variant<Value, Scalar>;
Value pointwise(ReferenceMachine& machine, Pointwise op, DType operand_type,
                const std::vector<Argument>& arguments, DType dtype, const Shape& shape);
/// The same, into a tensor that exists.
void assign(ReferenceMachine& machine, const Value& result, Pointwise op, DType operand_type,
            const std::vector<Argument>& arguments);

struct Indexed {
  Value value;
  std::optional<std::int64_t> bad_index;  ///< One that is outside the axis.
};
/// Waits for the machine.
Indexed gather(ReferenceMachine& machine, const Value& x, int axis, const Value& index);
/// `values` has index's shape and base's dtype. With no reduction they replace. `base` is the part from
/// `first` of an axis of `axis_size`. Waits for the machine.
Indexed scatter(ReferenceMachine& machine, std::optional<Reduction> reduction, const Value& base, int axis,
                const Value& index, const Value& values, std::int64_t first, std::int64_t axis_size);

/// Sets the row-major `result`, allowing for partial results that are rounded to `accumulator`.
void reduce(ReferenceMachine& machine, const Value& result, Reduction reduction, const Value& x,
            const std::vector<int>& axes, DType accumulator);

/// The same, of an operand that comes in slabs. Each has some of the terms of every result.
class Reducer {
 public:
  /// `compute` is the compute type of the result.
  Reducer(ReferenceMachine& machine, Reduction reduction, DType compute)
      : machine_(machine), reduction_(reduction), compute_(compute) {}

  void add(const Value& x, const std::vector<int>& axes);
  void finish(const Value& result, DType accumulator) const;

 private:
  ReferenceMachine& machine_;
  Reduction reduction_;
  DType compute_;
  std::int64_t length_ = 0;
  std::int64_t parts_ = 0;
  std::vector<Value> partials_;  ///< Each slab's, as words.
};

Value scan(ReferenceMachine& machine, Reduction reduction, const Value& x, int axis, DType dtype);

/// The result has the operands' type, unless it is given another.
Value matmul(ReferenceMachine& machine, const Value& a, const Value& b, std::optional<DType> dtype = {});

/// How a tensor differs from its expected value.
struct Difference {
  std::int64_t elements = 0;
  std::int64_t wrong = 0;      ///< Outside the expected range, or unequal where the expected value is exact.
  std::int64_t unlike = 0;     ///< The wrong ones that are infinite or NaN on either side.
  std::int64_t nan = 0;        ///< Expected to be NaN.
  std::int64_t undecided = 0;  ///< Allowed to be anything.
  double relative_l2 = 0;      ///< Over the finite elements.
  std::string first_wrong;     ///< "[3, 7] is 1.5, expected 2 (1.99 to 2.01)".
  std::int64_t first = 0;      ///< That element's row-major index.
  double typical = 0;          ///< The root mean square of the expected values that are finite.
  double widest = 0;           ///< Of the ranges that are at least half as wide as their value is large.
};
/// `actual` is exact, and has `expected`'s shape and dtype. Waits for the machine.
Difference compare(ReferenceMachine& machine, const Value& actual, const Value& expected);

/// The same, of an expected value that comes in slabs, in any order.
class Comparer {
 public:
  Comparer(ReferenceMachine& machine, Value actual) : machine_(machine), actual_(std::move(actual)) {}

  void add(const Box& box, const Value& expected);
  Difference result() const;

 private:
  ReferenceMachine& machine_;
  Value actual_;
  Difference sums_;
  double error_squared_ = 0;
  double expected_squared_ = 0;
};

/// The elements' bytes in row-major order, as a kernel would store them. Waits for the machine.
std::string download(ReferenceMachine& machine, const Value& x);
/// One element as text. Waits for the machine.
std::string spelled(ReferenceMachine& machine, const Value& element);

}  // namespace fusescope::reference
