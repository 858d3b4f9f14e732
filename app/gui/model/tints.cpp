#include "app/gui/model/tints.h"

namespace fusescope::gui {

Tints::Tints(const Graph& graph, const Program& first) : of_node_(graph.nodes.size(), 0) {
  // What is cut from a kernel takes the tint 3 or 4 further on. Nearer ones are its neighbours', or look
  // alike.
  for (const Launch& launch : first.launches) {
    for (int place = 0; const NodeId node : launch.nodes) of_node_[node] = launch.group + 3 + place++ % 2;
  }
  for (const Launch& launch : first.launches) {
    if (!launch.nodes.empty()) of_node_[launch.nodes.back()] = launch.group;
  }
}

}  // namespace fusescope::gui
