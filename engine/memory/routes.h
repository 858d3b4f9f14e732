#pragma once

#include "engine/memory/lifetimes.h"

// Results that cannot go straight to where they are wanted, because that would destroy what is still needed.
namespace fusescope {

struct Routes {
  /// The updates that must wait in a temporary, to be copied into their inputs at the end. Sorted.
  std::vector<NodeId> indirect_updates;
  /// The results of partial writes that must leave their base intact, and so start from a copy of it.
  std::set<NodeId> from_copies;
};

Routes find_routes(const Dataflow& flow, const Decisions& decisions, const Tasks& tasks);

/// The same tasks, but that a kernel stores its result twice where an all-reduce needs a copy of its own.
Tasks with_collective_copies(const Dataflow& flow, const Decisions& decisions, Tasks tasks);

/// What some collectives read, in their order, when those in `copied` read their own copies.
std::vector<Slot> operands_of(const Graph& graph, const std::vector<NodeId>& calls,
                              const std::set<NodeId>& copied);

}  // namespace fusescope
