#include "engine/reference/sorting.h"

#include <numeric>
#include <utility>

#include "engine/reference/step_merge.h"

namespace fusescope::reference {

Value sorted_positions(ReferenceMachine& machine, const Node& node, const std::vector<Value>& operands) {
  const int axis = node.axes[0];
  std::vector<int> swapped(node.type.shape.size());
  std::iota(swapped.begin(), swapped.end(), 0);
  std::swap(swapped[axis], swapped.back());
  const Value x = packed(machine, permuted(operands[0], swapped), operands[0].bounded);
  const Shape& shape = x.type.shape;
  const Int length = shape.back();

  Value order = packed(machine, broadcast(iota(machine, DType::I64, length, 0, 1), shape), false);
  const auto run = [&](Int items, Int sorted_run, bool bounded) {
    Value next = allocate(machine, DType::I64, shape, bounded);
    const MergeStep step{.items = items,
                         .length = length,
                         .run = sorted_run,
                         .descending = node.descending,
                         .x = {x.first.get(), x.type.dtype, x.bounded},
                         .from = {order.first.get(), DType::I64, false},
                         .to = {next.first.get(), DType::I64, bounded}};
    machine.run(&step);
    order = std::move(next);
  };
  for (Int sorted_run = 1; sorted_run < length; sorted_run *= 2) run(element_count(shape), sorted_run, false);
  if (x.bounded) run(element_count(shape) / length, 0, true);
  return sliced(permuted(order, swapped), axis, 0, node.type.shape[axis]);
}

}  // namespace fusescope::reference
