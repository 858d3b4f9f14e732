#include "engine/reference/grouped_matmul.h"

namespace fusescope::reference {

Value grouped_product(ReferenceMachine& machine, const Node& node, const std::vector<Value>& /*operands*/) {
  return unknown(machine, node.type.dtype, node.type.shape);
}

}  // namespace fusescope::reference
