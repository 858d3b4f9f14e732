#pragma once

#include "engine/program/program.h"

namespace fusescope::gui {

/// Which of the palette's tints each kernel has. A kernel takes that of its last node, which is fixed when
/// the graph opens, so a decision recolours only the kernels that it makes.
class Tints {
 public:
  Tints() = default;
  /// In `first`, kernels take the tints in turn.
  Tints(const Graph& graph, const Program& first);

  /// An argument for tint(). The launch may be of any program of the graph.
  int of(const Launch& launch) const {
    return launch.nodes.empty() ? launch.group : of_node_[launch.nodes.back()];
  }

 private:
  IdVector<NodeId, int> of_node_;
};

}  // namespace fusescope::gui
