#pragma once

#include "engine/memory/lifetimes.h"

namespace fusescope {

/// Adds a last task that copies into their inputs the updates that cannot safely be written there directly.
void route_updates(const Dataflow& flow, const Decisions& decisions, const Target& target,
                   std::vector<Task>& tasks);

/// Has a kernel store its result twice where an all-reduce would otherwise destroy what others still need.
void route_collectives(const Dataflow& flow, const Decisions& decisions, std::vector<Task>& tasks);

/// Sets Buffer::inplace_of: where the user says so, then wherever a launch reads a buffer for the last time.
/// Throws Refused.
void choose_inplace(const Dataflow& flow, const Decisions& decisions, std::vector<Task>& tasks,
                    Lifetimes& lifetimes);

/// Why a decision about a node's buffer cannot be followed when it has none.
Refusal not_stored(const Graph& graph, NodeId node);

}  // namespace fusescope
