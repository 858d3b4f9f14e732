#pragma once

#include "engine/fusion/group.h"
#include "engine/schedule/decisions.h"

namespace fusescope {

/// Gathers the pointwise kernels that work on the tensors of one _foreach call into one launch. Fusion has
/// already given each tensor's chain of ops one kernel. Small kernels that apply the same ops to different
/// inputs are gathered too. Both lists are in topological order.
std::vector<Group> gather_lists(const Dataflow& flow, const Decisions& decisions, std::vector<Group> groups);

}  // namespace fusescope
