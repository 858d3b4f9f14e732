#include "engine/reference/sorting.h"

namespace fusescope::reference {

Value sorted_positions(ReferenceMachine& machine, const Node& node, const std::vector<Value>& /*operands*/) {
  return unknown(machine, node.type.dtype, node.type.shape);
}

}  // namespace fusescope::reference
