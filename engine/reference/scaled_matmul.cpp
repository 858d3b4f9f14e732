#include "engine/reference/scaled_matmul.h"

#include <algorithm>

#include "engine/reference/ranges.h"

namespace fusescope::reference {

Value scaled_product(ReferenceMachine& machine, const Node& node, const std::vector<Value>& operands,
                     bool adds_bias) {
  using enum Pointwise;
  const Shape& shape = node.type.shape;
  const auto apply = [&](Pointwise op, const std::vector<Argument>& arguments, DType result = DType::F32) {
    return pointwise(machine, op, DType::F32, arguments, result, shape);
  };
  const auto magnitudes = [&](const Value& x) {
    Value sizes = allocate(machine, DType::F32, x.type.shape, false);
    assign(machine, sizes, Abs, DType::F32, {x});
    return sizes;
  };
  const auto within = [&](double limit) {
    return widened(machine, full(machine, DType::F32, {}, 0.0), 0, limit, false);
  };

  // Hopper's FP8 tensor cores cut each product to 13 bits below the largest term, which may be the running
  // sum. With mixed signs those losses mostly cancel. With one sign they grow with the products in a run.
  constexpr double kUnit = 0x1p-13;
  constexpr double kUnitsOfSize = 16;
  constexpr double kUnitsOfSum = 0.375;  // for each product; an H200 showed up to 0.22
  const auto run = static_cast<double>(std::min(node.step, operands[0].type.shape.back()));
  Value sum = matmul(machine, operands[0], operands[1], DType::F32);
  sum = apply(Fma, {sum, within(kUnit * kUnitsOfSum * run), sum});
  sum = apply(Fma, {matmul(machine, magnitudes(operands[0]), magnitudes(operands[1])),
                    within(kUnit * kUnitsOfSize), sum});
  // The scales may be applied in any order.
  return apply(Mul, {sum, widened(machine, apply(Mul, {operands[2], operands[3]}), 0x1p-22, 0, false)},
               adds_bias ? DType::BF16 : node.type.dtype);
}

}  // namespace fusescope::reference
