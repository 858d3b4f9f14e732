#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/support/ids.h"

namespace fusescope {

/// The corner of the score matrix that a causal mask's diagonal passes through.
enum class Causal : std::uint8_t { No, TopLeft, BottomRight };

/// What the backward of attention takes besides the forward's arguments.
struct AttentionBackward {
  NodeId grad_output{};
  NodeId output{};
  NodeId log_sum_exp{};        ///< [..., queries, 1].
  std::optional<NodeId> seed;  ///< Of the forward's dropout, if it saved one: an i64.
};

/// The arguments of scaled dot-product attention, or of its backward. Tensors are [..., length, width].
struct AttentionArguments {
  NodeId query{};
  NodeId key{};  ///< It and the value may have fewer heads than the query.
  NodeId value{};
  std::optional<NodeId> mask;  ///< Bools that say which scores count, or a bias to add to them.
  Causal causal = Causal::No;
  std::int64_t window = 0;      ///< With a causal mask: the most keys that a query sees, or 0 for all.
  std::optional<double> scale;  ///< Empty when it is known only at run time.
  double dropout = 0;
  std::int64_t seed = 0;  ///< Of the dropout.
  std::optional<AttentionBackward> backward;
};

/// What an implementation needs to take a call whole. Its decomposition stays in the graph, as its
/// reference and its fallback.
struct Composite {
  AttentionArguments arguments;
  /// What the call's launch writes, none of which is a view. Attention has its output and its log-sum-exp,
  /// and its backward the gradients of the query, the key, the value and the mask. Empty, or missing at the
  /// end, for those that the graph does not have.
  std::vector<std::optional<NodeId>> results;
};

}  // namespace fusescope
