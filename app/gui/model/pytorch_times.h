#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "app/core/step/step_report.h"

namespace fusescope::gui {

/// What PyTorch's run measured, by the nodes of the open graph. Times are for one step.
class PyTorchTimes {
 public:
  /// Empty unless the report has PyTorch's figures for the document's graph.
  static std::optional<PyTorchTimes> of(const std::shared_ptr<const step::Report>& report,
                                        const Document& document);

  const step::Report& report() const { return *report_; }
  /// The launches that compute any of the nodes, as positions in the report's work. Slowest first.
  std::vector<int> work_of(std::span<const NodeId> nodes) const;
  /// The time of the first of those. A launch's time is never divided among its nodes: nobody measured that.
  /// A matmul or the like counts for its lesser nodes, such as a bias, only where no other launch does.
  std::optional<double> slowest_us(std::span<const NodeId> nodes) const;
  /// From 0 at `least_us` to 1 at `most_us`, by its logarithm.
  float place_on_scale(double us) const;

  double least_us = 0;
  double most_us = 0;
  /// Of all the graph's kernels in one call. Empty if the graph is open at other sizes, or only in part.
  std::optional<double> call_us;

 private:
  std::shared_ptr<const step::Report> report_;
  IdVector<NodeId, std::vector<int>> work_;
  IdVector<NodeId, bool> is_barrier_;
  std::vector<bool> has_barrier_;  ///< For each of the report's work.
};

}  // namespace fusescope::gui
