// A trace, joined to the graphs that it ran.
#pragma once

#include "app/core/attribution/steps.h"

namespace fusescope::step {

inline constexpr int kNoWork = -1;

/// What the parts of a report are worked out from.
struct Attribution {
  const Activity& activity;
  const trace::StepRecord& record;  ///< Empty for a user's own trace.
  std::vector<Candidate> candidates;
  std::vector<GraphCall> calls;
  Steps steps;
  std::vector<int> work_of_dispatch;  ///< Positions in the report's work, or kNoWork outside the steps.

  /// The line and module that `capture` marked.
  Origin origin_of(const trace::Context& context) const;
  int step_of(const KernelRun& run) const { return steps.of_dispatch[run.dispatch]; }
};

/// Layers that are compiled one by one share a graph, whose nodes have the modules of the first. This gives
/// an origin in the graph the module that it has when `caller` calls it.
void move_to_caller(const StepGraph& graph, const std::string& caller, Origin& origin);

/// Fills in the report's work and its sums, and returns Attribution::work_of_dispatch. In work.cpp.
std::vector<int> add_work(const Attribution& attribution, Report& report);

/// Fills in the step's time and its idle time, and returns the most typical step. In idle.cpp.
int add_idle_time(const Attribution& attribution, Report& report);

/// In timeline.cpp. Returns when the timeline starts, in the trace's time.
double add_timeline(const Attribution& attribution, int step, Report& report);

/// Does nothing if the trace lacks the allocator's history. In memory.cpp.
void add_memory(const Attribution& attribution, double timeline_start, Report& report);

/// In idle.cpp. It needs no graphs.
RankSummary summarise_rank(const Attribution& attribution);

}  // namespace fusescope::step
