#pragma once

#include "profiler/tune/trial_runner.h"

namespace fusescope {

/// Times the other implementations and rewrites of the calls that take the most time, each on all equal calls
/// at once. Returns the decisions of those that are faster. Throws Cancelled once the sweep must stop.
std::vector<Decision> faster_calls(TrialRunner& runner, const Planned& base);

}  // namespace fusescope
