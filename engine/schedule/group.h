#pragma once

#include "engine/lower/region.h"

namespace fusescope {

/// Nodes that are launched together.
struct Group {
  enum class Kind : std::uint8_t {
    Kernel,
    List,  ///< One kernel for several independent pointwise regions.
    Call,  ///< A barrier: its stored nodes are the calls and their results, or a matmul's sum with its bias.
  };

  Kind kind = Kind::Kernel;
  std::vector<Region> regions;  ///< One, unless it is a list.
};

/// The first of the group's regions that computes `node`, or null.
inline const Region* region_with(const Group& group, NodeId node) {
  const auto found =
      std::ranges::find_if(group.regions, [&](const Region& region) { return contains(region.nodes, node); });
  return found != group.regions.end() ? &*found : nullptr;
}

}  // namespace fusescope
