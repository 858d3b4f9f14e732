// Which of a graph's launches each dispatch of one call is.
#pragma once

#include <span>

#include "app/core/attribution/dispatches.h"
#include "app/core/attribution/launches.h"

namespace fusescope::step {

inline constexpr int kNoLaunch = -1;

struct Alignment {
  std::vector<int> launches;  ///< For each of the dispatches.
  /// From 0 to 1: the share of the call's generated kernels and ops, and of the graph's, that found each
  /// other.
  double fit = 0;
  bool has_other_sizes = false;  ///< Most ops whose shapes the trace has are not the graph's size.
  bool has_same_sizes = false;   ///< Most are.
};

/// Generated kernels are found by name and order. What lies between them is matched by op, or in a CUDA graph
/// by what the kernels' names say.
Alignment align(const Activity& activity, std::span<const int> dispatches,
                const std::vector<GraphLaunch>& launches);

/// A memset, a split product's final sum or a layout change, which a library runs beside its main kernel.
bool is_helper(std::string_view kernel);

}  // namespace fusescope::step
