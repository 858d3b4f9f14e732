#pragma once

#include <optional>

#include "engine/graph/graph.h"

// The nodes after an attention call that its launch can write in place of its own results.
namespace fusescope {

/// A copy that changes nothing but the layout.
bool is_plain_copy(const Graph& graph, NodeId id);

NodeId before_reshapes(const Graph& graph, NodeId node);

/// The Permute of a computed tensor whose elements `copy` only lays out in their new order.
std::optional<NodeId> transposition_before(const Graph& graph, NodeId copy);

/// Whether the node sums a [batch, heads, repeats, length, width] over its repeats, outside any attention
/// call.
bool sums_repeated_heads(const Graph& graph, NodeId id);

/// How a call's result lies in memory, by the call's own axes. Those of such a copy or sum differ.
TensorType written_type(const Graph& graph, NodeId result);

}  // namespace fusescope
