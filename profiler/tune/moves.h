#pragma once

#include "profiler/tune/lab.h"

// A move is one decision about the graph, such as a cut, a recomputation or an overwrite. None changes what
// the graph computes or what its caller sees, so donation and rounding are tried only when the user names
// them.
namespace fusescope {

struct Move {
  Decision decision;
  Planned planned;  ///< The layout with the decision added.
};

/// The moves from `layout` that are worth timing, each with a program of its own that fits the memory cap.
/// Those that the user named come back even if they are refused.
std::vector<Move> promising_moves(const Lab& lab, const Planned& layout);

/// Adds moves to `layout` until it fits the memory cap, each time the one that the cost model finds cheapest
/// for what it saves. Throws UserError if none gets there, or after `stop`.
Planned fit_under_cap(const Planner& planner, Planned layout, const Lab::Progress& progress,
                      const std::stop_token& stop);

}  // namespace fusescope
