// Where a trace's steps begin and end.
#pragma once

#include "app/core/attribution/graph_calls.h"

namespace fusescope::step {

inline constexpr int kNoStep = -1;

struct Steps {
  std::vector<double> bounds;      ///< On the host: each step's start, and the last one's end.
  std::vector<int> of_dispatch;    ///< kNoStep for what was launched outside them.
  std::vector<std::string> notes;  ///< How they were counted, and which are left out.

  int count() const { return static_cast<int>(bounds.size()) - 1; }
  int at(double time) const;
};

/// From the marks of `capture` or of a profiler's schedule, else from the repeats of the graphs' calls and
/// the optimizers' steps. First steps that are not typical are left out. There is at least one.
Steps find_steps(const Activity& activity, const std::vector<GraphCall>& calls);

}  // namespace fusescope::step
