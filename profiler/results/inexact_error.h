#pragma once

#include <algorithm>
#include <optional>

#include "engine/program/program.h"
#include "profiler/results/check_report.h"

namespace fusescope {

/// The largest relative L2 error against fp64 that a check found in the tensors that the program's rewrites
/// compute at a lower precision. Empty if it compared none.
inline std::optional<double> inexact_error(const Program& program, const CheckReport& report) {
  std::optional<double> largest;
  for (const ListedRewrite& rewrite : program.rewrites) {
    const std::optional<int> home = program.home[rewrite.nodes[0]];
    if (!rewrite.lowers_precision || !home) continue;
    for (const Launch& launch : program.launches) {
      if (launch.group != program.launches[*home].group) continue;
      const auto found =
          std::ranges::find(report.comparisons, program.buffers[launch.writes[0]].name, &Comparison::name);
      if (found != report.comparisons.end()) largest = std::max(largest.value_or(0), found->relative_l2);
    }
  }
  return largest;
}

}  // namespace fusescope
