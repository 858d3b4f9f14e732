#pragma once

#include <map>
#include <set>

#include "engine/rewrite/mask_pattern.h"
#include "engine/rewrite/rewrite.h"

namespace fusescope::rewriting {

/// What the searches for each kind of rewrite share.
struct Search {
  explicit Search(const Graph& of);

  /// Empty for a node that is returned.
  std::optional<NodeId> only_user(NodeId node) const;
  /// Whether a call could read the node later than the graph does: nothing opaque may write over it.
  bool stays_intact(NodeId node) const { return !overwritten.contains(base_of(graph, node)); }

  const Graph& graph;
  const IdVector<NodeId, std::vector<NodeId>> users;
  std::set<NodeId> returned;
  std::set<NodeId> overwritten;
  std::set<NodeId>
      written_by_calls;  ///< In place of their own results. A later call must not read through one.
  MaskPatterns masks{graph};
};

/// The rewrites of one attention call. Each may be made without the others.
std::optional<Rewrite> mask_rewrite(Search& search, const Composite& call);
std::optional<Rewrite> grouped_heads_rewrite(Search& search, const Composite& call);
std::optional<Rewrite> layout_rewrite(Search& search, const Composite& call, const Rewrite* grouped_heads);

/// For the second matmul of attention that the graph spells out in f32.
std::optional<Rewrite> half_precision_rewrite(Search& search, NodeId product);

std::optional<Rewrite> convolution_rewrite(const Graph& graph, NodeId node);
std::vector<Rewrite> shared_operand_rewrites(const Graph& graph);

}  // namespace fusescope::rewriting
