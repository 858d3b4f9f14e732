#pragma once

#include <vector>

#include "engine/graph/tensor_type.h"
#include "profiler/trace/trace.h"

namespace fusescope::trace {

/// The op's tensor operands that have axes and one of our dtypes. Empty unless the trace recorded shapes.
std::vector<TensorType> operands_of(const Trace& trace, const Range& op);

}  // namespace fusescope::trace
