#pragma once

#include "engine/impl/implementation.h"

namespace fusescope {

/// Of a matrix product whose operands are `dtype`. `efficiency` is its share of cuBLASLt's rate.
Cost product_cost(const Graph& graph, const Task& task, double flops, DType dtype, const Target& target,
                  double efficiency = 1);

}  // namespace fusescope
