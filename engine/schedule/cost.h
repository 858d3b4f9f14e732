#pragma once

#include "engine/schedule/task.h"

namespace fusescope {

struct Cost {
  std::int64_t bytes = 0;  ///< What the task must read and write, each byte once.
  double estimate_us = 0;
};

/// A roofline: a fixed cost for the launch, and the longest of moving the bytes, doing the arithmetic and
/// waiting for loads.
Cost cost_of(const Graph& graph, const Task& task, const Target& target);

}  // namespace fusescope
