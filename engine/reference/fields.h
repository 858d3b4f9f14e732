// The parts of bounded elements as tensors of their own, so that ordinary steps can work on ranges.
#pragma once

#include <utility>
#include <vector>

#include "engine/reference/operations.h"

namespace fusescope::reference {

struct RangeFields {
  Value value;
  Value low;
  Value high;
};

/// Views of floats, which need not be bounded.
RangeFields range_fields(const Value& x);

/// Views of the value and the slack of bounded integers or bools.
std::pair<Value, Value> whole_fields(const Value& x);

/// Pointwise ops in fp64 on tensors of one shape, whose results carry no ranges.
struct PlainOps {
  ReferenceMachine& machine;
  const Shape& shape;

  Value operator()(Pointwise op, const std::vector<Argument>& arguments, DType dtype = DType::F64) const;
};

/// Moves both ends of each range of the bounded floats x outwards by `margin`, in place. Where that is not
/// finite, the element may be anything.
void add_margin(ReferenceMachine& machine, const Value& x, const Value& margin);

}  // namespace fusescope::reference
