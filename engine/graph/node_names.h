#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_set>

#include "engine/graph/graph.h"

// Names for the nodes that a pass adds to a finished graph.
namespace fusescope {

/// "NAME#role", or "NAME#step_role" for an owner that is itself a step.
std::string name_within(const std::string& owner, std::string_view role);

/// Gives out names that the graph does not have yet.
class NodeNamer {
 public:
  explicit NodeNamer(const Graph& graph);

  /// "NAME#role", with a number after it if that is taken. It drops the owner's own role.
  std::string name_beside(const std::string& owner, std::string_view role);

 private:
  std::unordered_set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

}  // namespace fusescope
