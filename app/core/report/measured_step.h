#pragma once

#include "app/core/report/capture_files.h"

namespace fusescope::step {

/// PyTorch's figures for the rank that the options ask for, or else the slowest. Each process has a trace.
/// Throws UserError, also for a trace that is not of these graphs.
Report measured_report(const OpenOptions& options, const std::vector<ProcessFiles>& processes);

}  // namespace fusescope::step
