#pragma once

#include <functional>
#include <stop_token>

#include "app/core/step/step_report.h"

namespace fusescope::step {

/// Whether the options lead to a measured step: a trace that they name, or one in their capture.
bool has_trace(const OpenOptions& options);

/// PyTorch's figures if there is a trace, and otherwise estimates for our plan of each graph. It starts no
/// worker, and blocks for as long as the trace takes to read. Throws UserError.
Report make_report(const OpenOptions& named);

/// Times our kernels on the options' GPU: beside PyTorch's, or in place of the estimates. What could not be
/// timed, as with no GPU, becomes a note. Blocks for seconds a graph.
Report with_our_times(Report report, const OpenOptions& options,
                      const std::function<void(std::string_view)>& progress = {},
                      const std::stop_token& stop = {});

}  // namespace fusescope::step
