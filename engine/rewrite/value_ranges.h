#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/reference/box.h"
#include "engine/reference/machine.h"

namespace fusescope::rewriting {

/// Both ends are included. Bools are 0 and 1.
struct Range {
  double low = 0;
  double high = 0;
};

/// Whether ValueRanges computes all of the node's elements, and so looks at none of its operands again.
bool is_computed_whole(const Graph& graph, NodeId node);

/// Bounds the parts of tensors that depend on no input. It computes small tensors, and takes large ones by
/// interval arithmetic, so a mask of any size costs about as much as its sides are long.
class ValueRanges {
 public:
  explicit ValueRanges(const Graph& graph);
  ~ValueRanges();

  /// A range that holds every element of the box. Empty if it cannot tell.
  std::optional<Range> of(NodeId node, const reference::Box& box);

 private:
  std::optional<Range> of_large(NodeId node, const reference::Box& box);
  std::optional<Range> of_pointwise(const Node& node, const std::vector<reference::Box>& boxes);
  /// In row-major order. Empty if they cannot be computed.
  const std::vector<Range>& elements_of(NodeId node);

  const Graph& graph_;
  std::unique_ptr<ReferenceMachine> machine_;
  std::map<NodeId, std::vector<Range>> elements_;
};

}  // namespace fusescope::rewriting
