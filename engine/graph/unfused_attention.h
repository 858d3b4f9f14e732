#pragma once

#include <optional>
#include <set>

#include "engine/graph/graph.h"

namespace fusescope {

/// softmax(scale * Q K^T + mask) V as separate ops in f32, on [batch, heads, length, width] tensors that were
/// widened from 16 bits. PyTorch's fallback for attention is one.
struct UnfusedAttention {
  AttentionArguments arguments;  ///< The tensors from before they were widened.
  NodeId scores{};               ///< The first matmul.
  std::set<NodeId> steps;        ///< From those tensors up to the second matmul, and with it.
  bool zeroes_hidden_rows = false;
};

/// The one whose second matmul is `product`.
std::optional<UnfusedAttention> unfused_attention_at(const Graph& graph, NodeId product);

}  // namespace fusescope
