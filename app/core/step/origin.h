// What a launch's nodes say of it.
#pragma once

#include "app/core/step/step_report.h"

namespace fusescope::step {

/// With the module and line of the node that does most of the work. `nodes` are sorted.
Origin origin_of(const Report& report, int graph, std::vector<NodeId> nodes);

/// "add, mean, rsqrt, mul", or for a call with its operands, "mm bf16[4096, 2048], bf16[2048, 512]".
std::string describe_nodes(const Graph& graph, const std::vector<NodeId>& nodes, bool is_call);

/// The attention call that any of the nodes is a step of, or null.
const Composite* attention_in(const Graph& graph, const std::vector<NodeId>& nodes);

}  // namespace fusescope::step
