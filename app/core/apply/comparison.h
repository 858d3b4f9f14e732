// A captured step beside the same step under our back end. Every figure is PyTorch's, measured in its run.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/core/apply/backend_options.h"
#include "app/core/step/step_report.h"
#include "profiler/results/measurement.h"

namespace fusescope::step {

struct ComparedGraph : trace::BackendGraph {
  std::string title;
  std::optional<double> before_us;  ///< Its kernels in a step. Empty if that run did not measure it.
  std::optional<double> after_us;

  std::string_view runner() const { return is_ours ? "fusescope" : "inductor"; }
};

struct ComparedDecision : trace::BackendDecision {
  std::string graph;  ///< Empty if no graph has its node.
};

struct Comparison {
  std::shared_ptr<const Report> before;
  std::shared_ptr<const Report> after;  ///< Null if the second run measured no step. The notes say why.
  std::string folder;                   ///< The second run's capture.
  /// Whether both were measured, on the same kind and number of devices. If not, no change may be given.
  bool is_comparable = false;
  /// Of the wall time. It is Same while the timed steps' quartiles overlap, and empty with too few of them.
  std::optional<Verdict> verdict;
  std::vector<ComparedGraph> graphs;
  std::vector<ComparedDecision> decisions;
  std::vector<std::string> notes;
  std::string python;  ///< The line that does the same in the script.
};

/// "NVIDIA H100 80GB HBM3 with 8 ranks", or "the CPU".
std::string devices_of(const Report& report);

/// Reads the capture in `folder`, which a command made in `run_in` with `options`. `before` must have
/// PyTorch's figures. Throws UserError if the back end compiled nothing there.
Comparison compare_runs(std::shared_ptr<const Report> before, const std::string& folder,
                        const BackendOptions& options, const std::string& run_in);

}  // namespace fusescope::step
