#pragma once

#include "engine/reference/operations.h"

namespace fusescope::reference {

/// The value of a GroupedMatmul node. It takes its sizes from `node.type` and the operands.
Value grouped_product(ReferenceMachine& machine, const Node& node, const std::vector<Value>& operands);

}  // namespace fusescope::reference
