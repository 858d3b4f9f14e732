#pragma once

#include <optional>
#include <unordered_map>

#include "engine/graph/graph.h"
#include "engine/inductor/scan.h"

namespace fusescope::inductor {

/// Turns the names in Inductor's files into nodes. The graph must outlive it.
class NodeLookup {
 public:
  explicit NodeLookup(const Graph& graph);

  bool knows(const std::string& name) const { return nodes_.contains(name); }
  /// All that the named calls were decomposed into, sorted. Inputs and unknown names add nothing.
  std::vector<NodeId> computed_by(const Names& names) const;
  /// The node under any views; for a call with several results, nothing.
  std::optional<NodeId> value_of(const std::string& name) const;

 private:
  const Graph& graph_;
  std::unordered_map<std::string_view, std::vector<NodeId>> nodes_;
  std::unordered_map<std::string_view, NodeId> values_;
};

}  // namespace fusescope::inductor
