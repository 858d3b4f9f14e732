#include "engine/reference/fields.h"

#include <cstddef>

#include "engine/reference/numbers.h"

namespace fusescope::reference {
namespace {

Value field_of(const Value& x, std::size_t offset, DType dtype) {
  Value field{{x.first, x.first.get() + offset}, {dtype, x.type.shape, x.type.strides}};
  for (std::int64_t& stride : field.type.strides)
    stride *= element_bytes(x.type.dtype, true) / size_of(dtype);
  return field;
}

}  // namespace

RangeFields range_fields(const Value& x) {
  if (!x.bounded) return {x, x, x};
  if (x.type.dtype == DType::F64) {
    return {field_of(x, offsetof(Real, value), DType::F64), field_of(x, offsetof(Real, low), DType::F64),
            field_of(x, offsetof(Real, high), DType::F64)};
  }
  return {field_of(x, offsetof(ShortReal, value), DType::F64),
          field_of(x, offsetof(ShortReal, low), DType::F32),
          field_of(x, offsetof(ShortReal, high), DType::F32)};
}

std::pair<Value, Value> whole_fields(const Value& x) {
  return {field_of(x, offsetof(Whole, value), DType::I64), field_of(x, offsetof(Whole, slack), DType::F64)};
}

Value PlainOps::operator()(Pointwise op, const std::vector<Argument>& arguments, DType dtype) const {
  const bool is_logical = info_of(op).rule == TypeRule::Logical;
  const bool gives_bool = is_logical || info_of(op).rule == TypeRule::Compare;
  Value result = allocate(machine, gives_bool ? DType::Bool : dtype, shape, false);
  assign(machine, result, op, is_logical ? DType::Bool : DType::F64, arguments);
  return result;
}

void add_margin(ReferenceMachine& machine, const Value& x, const Value& margin) {
  using enum Pointwise;
  const PlainOps plain{machine, x.type.shape};
  const auto [value, low, high] = range_fields(x);
  const Value is_bound = plain(Lt, {margin, infinity()});
  assign(machine, low, Where, DType::F64, {is_bound, plain(Sub, {low, margin}), -infinity()});
  assign(machine, high, Where, DType::F64, {is_bound, plain(Add, {high, margin}), infinity()});
}

}  // namespace fusescope::reference
