#pragma once

#include "profiler/tune/planner.h"
#include "profiler/tune/tune.h"

// A move is one decision about the graph, such as a cut, a recomputation or an overwrite. None changes what
// the graph computes or what its caller sees, so donation and rounding are tried only when the user names
// them.
namespace fusescope {

struct Move {
  Decision decision;
  Planned planned;  ///< The base with the decision added.
};

/// The moves from `base` that are worth timing, each with a program of its own that fits the memory cap.
/// Those that the user named come back even if they are refused.
std::vector<Move> promising_moves(const TuneRequest& request, const Planned& base);

/// Adds moves to `base` until it fits the memory cap, those first that the cost model finds cheapest for
/// what they save. Throws UserError if none gets there, or after `stop`.
Planned fit_under_cap(const TuneRequest& request, Planned base, const OnTuneProgress& progress,
                      const std::stop_token& stop);

}  // namespace fusescope
