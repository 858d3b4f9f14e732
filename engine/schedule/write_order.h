#pragma once

#include <map>
#include <vector>

#include "engine/schedule/dataflow.h"

namespace fusescope {

/// For each opaque call that writes over its operands, the nodes that have to be stored before it runs, so
/// that no later launch needs the old values. Such calls also keep their order among themselves, as they may
/// share state that the graph does not show. The same for the result of a partial write and its base.
std::map<NodeId, std::vector<NodeId>> order_writes(const Dataflow& flow);

}  // namespace fusescope
