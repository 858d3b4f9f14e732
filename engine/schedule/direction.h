#pragma once

#include "engine/schedule/task.h"

namespace fusescope {

/// Turns round each pointwise kernel that reads a tensor which the last large kernel went through from its
/// start, if that kernel moved more than L2 holds. The tensor's end is still there, and its start is not.
void choose_directions(const Graph& graph, const Target& target, std::vector<Task>& tasks);

}  // namespace fusescope
