#pragma once

#include "engine/reference/operations.h"

namespace fusescope::reference {

/// The value of a Matmul node with FP8 operands and scales. Before it adds a bias, the library may round it
/// to 16 bits.
Value scaled_product(ReferenceMachine& machine, const Node& node, const std::vector<Value>& operands,
                     bool adds_bias);

}  // namespace fusescope::reference
