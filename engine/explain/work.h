#pragma once

#include <vector>

#include "engine/program/program.h"

namespace fusescope {

/// The launches that do one piece of work together: two for a split reduction, and otherwise one.
struct LaunchGroup {
  std::vector<int> launches;
  std::vector<NodeId> nodes;  ///< What they compute, in graph order.
};

/// In launch order.
std::vector<LaunchGroup> launch_groups(const Program& program);

/// The flops of the group's launches together.
double operations_of(const Program& program, const LaunchGroup& group);

}  // namespace fusescope
