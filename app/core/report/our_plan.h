// What our own plans add to a report.
#pragma once

#include "app/core/run/outcome.h"
#include "app/core/step/step_report.h"

namespace fusescope::step {

/// Makes the report's work our launches, for one call of each graph. `outcomes` has one for each graph, null
/// for a graph that cannot be planned. The times are measurements only if all of theirs are.
void fill_from_plans(const std::vector<std::shared_ptr<const Outcome>>& outcomes, Report& report);

/// Adds the launches of ours that each do the work of several of Inductor's kernels in the graph.
void add_merges(int graph, const Outcome& outcome, Report& report);

/// Gives the graph's work our time for it, wherever our launches compute the same nodes and no others.
void add_our_times(int graph, const Outcome& outcome, Report& report);

}  // namespace fusescope::step
