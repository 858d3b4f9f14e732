#pragma once

#include "engine/explain.h"

namespace fusescope {

struct Toggled {
  Schedule schedule;
  Program program;
};

/// As explain.h's, for a caller that has `schedule`'s program and wants the next one. It usually plans only
/// once.
[[nodiscard]] Toggled toggle_edge(const Graph& graph, const Schedule& schedule, const Target& target,
                                  const Program& program, NodeId producer, NodeId consumer);

}  // namespace fusescope
