#pragma once

#include <set>

#include "engine/schedule/decisions.h"
#include "engine/schedule/group.h"

namespace fusescope {

/// Gathers the pointwise kernels that work on the tensors of one _foreach call into one launch. Fusion has
/// already given each tensor's chain of ops one kernel. Both lists are in topological order.
std::vector<Group> gather_lists(const Dataflow& flow, const Decisions& decisions, std::vector<Group> groups);

/// For each group, the groups that it reads from.
std::vector<std::set<int>> producers_of(const Graph& graph, const std::vector<Group>& groups);

}  // namespace fusescope
