#pragma once

#include "app/layout/scene.h"

namespace fusescope::gui {

/// How much of a graph is on show. It is kept by node, so that it outlives a change of fusion: both halves of
/// a cut group stay as they were, and a group is open if any of its nodes was.
struct Folding {
  IdVector<NodeId, bool> open;
  bool views = false;
};

/// For each group, the nodes that say whether it is open: those at home in it, or all of them if none is.
std::vector<std::vector<NodeId>> deciding_nodes(const Scene& scene);

/// The scene with one box for each group that is not open.
Scene collapse(const Scene& scene, const Graph& graph, const Program& program, const Folding& folding);

}  // namespace fusescope::gui
