#pragma once

#include <string_view>
#include <vector>

#include "app/gui/model/focus.h"

namespace fusescope::gui {

/// A node, or else a launch, that a search found.
struct GraphMatch {
  std::optional<NodeId> node;
  int launch = 0;

  bool operator==(const GraphMatch&) const = default;
};

/// All that has `query` in it, whatever the case. Whole names come first; then parts of nodes' names,
/// launches, ops, and the user's source lines. A blank query finds nothing.
std::vector<GraphMatch> search_graph(const Graph& graph, const Program& program, std::string_view query);

Focus focus_on_match(const Program& program, const GraphMatch& match);

}  // namespace fusescope::gui
