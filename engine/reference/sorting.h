#pragma once

#include "engine/reference/operations.h"

namespace fusescope::reference {

/// The value of a Sort node. It takes its sizes from `node.type` and the operands.
Value sorted_positions(ReferenceMachine& machine, const Node& node, const std::vector<Value>& operands);

}  // namespace fusescope::reference
