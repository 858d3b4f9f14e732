#include "engine/explain/work.h"

#include <algorithm>

namespace fusescope {

std::vector<LaunchGroup> launch_groups(const Program& program) {
  std::vector<LaunchGroup> groups;
  for (int index = 0; index < std::ssize(program.launches); ++index) {
    const Launch& launch = program.launches[index];
    if (index == 0 || program.launches[index - 1].group != launch.group) groups.emplace_back();
    groups.back().launches.push_back(index);
    groups.back().nodes.insert(groups.back().nodes.end(), launch.nodes.begin(), launch.nodes.end());
  }
  for (LaunchGroup& group : groups) {
    std::ranges::sort(group.nodes);
    group.nodes.erase(std::ranges::unique(group.nodes).begin(), group.nodes.end());
  }
  return groups;
}

double operations_of(const Program& program, const LaunchGroup& group) {
  double flops = 0;
  for (const int launch : group.launches) flops += program.launches[launch].facts.flops;
  return flops;
}

}  // namespace fusescope
