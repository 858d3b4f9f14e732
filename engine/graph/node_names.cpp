#include "engine/graph/node_names.h"

#include <fmt/core.h>

namespace fusescope {

std::string name_within(const std::string& owner, std::string_view role) {
  return fmt::format("{}{}{}", owner, owner.find('#') == std::string::npos ? '#' : '_', role);
}

NodeNamer::NodeNamer(const Graph& graph) {
  for (const Node& node : graph.nodes) taken_.insert(node.name);
}

std::string NodeNamer::name_beside(const std::string& owner, std::string_view role) {
  const std::string stem = fmt::format("{}#{}", owner.substr(0, owner.find('#')), role);
  std::string name = stem;
  while (!taken_.insert(name).second) name = fmt::format("{}_{}", stem, ++repeats_[stem]);
  return name;
}

}  // namespace fusescope
