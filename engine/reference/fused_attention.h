// Attention that one launch computes whole. Its reference is its decomposition, but a flash kernel rounds in
// other places.
#pragma once

#include <set>
#include <vector>

#include "engine/reference/operations.h"
#include "engine/reference/stress_sets.h"

namespace fusescope::reference {

/// The nodes of such calls that the interpreter treats apart.
struct FusedAttention {
  /// `computed` are the nodes whose values are not given, in order.
  FusedAttention(const Graph& graph, const std::vector<NodeId>& computed);

  /// The matmuls whose weights come from the same launch.
  std::set<NodeId> products;
  /// The casts and copies that lead to those. They round nothing: a kernel's weights are relative to a
  /// running maximum, so they round another way, and the product allows for that.
  std::set<NodeId> unrounded;
  /// The sums of scores with a mask or an offset, whose terms a kernel may first scale for `exp2`.
  std::set<NodeId> rescaled;
};

/// For a node among `products`.
Value attention_product(ReferenceMachine& machine, const Graph& graph, const Node& node, const Value& a,
                        const Value& b);

/// For a node among `rescaled`.
Value allowing_rescaling(ReferenceMachine& machine, const Value& sum);

/// The sets for a launch with these uses, given those that any launch would get.
std::vector<StressSet> with_attention_sets(const Graph& graph, const Uses& uses, std::vector<StressSet> sets);

}  // namespace fusescope::reference
