#include "engine/reference/convolution.h"

namespace fusescope::reference {

Value convolved(ReferenceMachine& machine, const Node& node, const std::vector<Value>& /*operands*/) {
  return unknown(machine, node.type.dtype, node.type.shape);
}

}  // namespace fusescope::reference
