#pragma once

#include <unordered_map>

#include "engine/inductor/sources.h"

namespace fusescope::inductor {

/// Turns the names in Inductor's files into nodes. The graph must outlive it.
class NodeNames {
 public:
  explicit NodeNames(const Graph& graph);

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

/// The nodes of one of the wrapper's calls.
struct Attribution {
  Evidence evidence = Evidence::Unknown;
  std::vector<NodeId> nodes;
};

/// For each of the wrapper's calls, what the provenance file, the fragments and the order of the extern calls
/// say.
std::vector<Attribution> attribute_calls(const Graph& graph, const NodeNames& names, const Sources& sources,
                                         const Alignment& alignment, std::vector<std::string>& notes);

/// The node that each buffer holds, for those that can be told.
using Holdings = std::map<std::string, NodeId>;
Holdings name_buffers(const Graph& graph, const NodeNames& names, const Sources& sources,
                      const Alignment& alignment, const std::vector<Attribution>& calls);

}  // namespace fusescope::inductor
