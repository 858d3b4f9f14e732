#pragma once

#include "engine/graph/builder.h"
#include "engine/impl/implementation.h"

namespace fusescope {

/// A tensor that a call's group makes for the call alone. No node has its value, so the check judges the
/// group by the call's results.
struct Staging {
  NodeId source{};
  std::vector<NodeId> leaves;  ///< What `source` is computed from, or itself.
  /// Views of the source, whose elements are stored in row-major order.
  std::function<NodeId(GraphBuilder&, NodeId)> arrange;
  std::string name;
};

/// Puts a kernel before `call` that fills a scratch buffer for it, and returns both. The buffer is
/// staged_slot(call).
std::vector<Task> with_staging(const Graph& graph, const Target& target, const Staging& staging, Task call);

inline Slot staged_slot(const Task& call) { return {call.calls[0], Part::Partial}; }

}  // namespace fusescope
