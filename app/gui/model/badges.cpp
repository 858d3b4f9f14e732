#include "app/gui/model/badges.h"

#include <fmt/core.h>

namespace fusescope::gui {

Badges decision_badges(const Graph& graph, const Schedule& schedule) {
  Badges badges;
  for (const auto& [key, value] : schedule.decisions) {
    const std::vector<NodeId> nodes = nodes_named(graph, key.node);
    if (nodes.empty()) continue;
    badges.emplace(nodes.back(), Badge{.text = fmt::format("{}={}", name_of(key.knob), value),
                                       .meaning = fmt::format("You set {}={}.", to_string(key), value)});
  }
  return badges;
}

}  // namespace fusescope::gui
