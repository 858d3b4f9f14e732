#include "engine/reference/grouped_matmul.h"

#include "engine/reference/ranges.h"
#include "engine/reference/step_groups.h"

namespace fusescope::reference {
namespace {

/// Of a matrix a, and a batch b if the groups divide a's rows.
Value product_by_groups(ReferenceMachine& machine, const Value& a, const Value& b, const Value& ends) {
  const bool cuts_rows = b.type.shape.size() == 3;
  const Int groups = ends.type.shape[0];
  const Int m = a.type.shape[0];
  const Int n = b.type.shape.back();
  const Shape shape = cuts_rows ? Shape{m, n} : Shape{groups, m, n};
  Value result = packed(machine, full(machine, a.type.dtype, shape, 0.0), true);

  const auto elements = [](const Value& x) { return Elements{x.first.get(), x.type.dtype, x.bounded}; };
  const auto bytes = [](const Value& x, int axis) {
    return x.type.strides[axis] * element_bytes(x.type.dtype, x.bounded);
  };
  const Value dense_ends = packed(machine, ends, false);
  const GroupedStep step{
      .items = element_count(shape),
      .whole = {.items = m * n,
                .m = m,
                .n = n,
                .k = a.type.shape[1],
                .a = {elements(a), 0, a.type.strides[0], a.type.strides[1]},
                .b = {elements(b), 0, b.type.strides.back(), b.type.strides[cuts_rows ? 1 : 0]},
                .result = elements(result)},
      .groups = groups,
      .cuts_rows = cuts_rows,
      .ends = elements(dense_ends),
      .a = {bytes(a, cuts_rows ? 0 : 1), 0},
      .b = cuts_rows ? Shift{0, bytes(b, 0)} : Shift{bytes(b, 0), 0},
      .result = cuts_rows ? Shift{bytes(result, 0), 0} : Shift{0, bytes(result, 0)}};
  machine.run(&step);
  return ends.bounded ? widened(machine, result, 0, infinity(), true) : result;
}

}  // namespace

Value grouped_product(ReferenceMachine& machine, const Node& /*node*/, const std::vector<Value>& operands) {
  const Value& a = operands[0];
  const Value& b = operands[1];
  if (a.type.shape.size() == 2) return product_by_groups(machine, a, b, operands[2]);
  // Groups of columns are groups of rows in the transposed product.
  return permuted(product_by_groups(machine, permuted(b, {1, 0}), permuted(a, {0, 2, 1}), operands[2]),
                  {1, 0});
}

}  // namespace fusescope::reference
