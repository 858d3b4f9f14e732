// What an attention mask lets through.
#pragma once

#include <map>

#include "engine/graph/graph.h"

namespace fusescope::step {

struct MaskPattern {
  enum class Kind : std::uint8_t {
    Unknown,  ///< It depends on the graph's inputs, or is a bias with other values.
    Open,     ///< It masks nothing.
    Causal,
    Other,
  };
  Kind kind = Kind::Unknown;
  double masked_share = 0;
  bool compares_positions = false;  ///< Some part of it does, though the rest may depend on the inputs.
  double evaluated_share = 1;
  std::vector<NodeId> nodes;  ///< Those that compute it, sorted.
};

/// Each layer may compute its mask again, so equal ones are evaluated once.
class MaskPatterns {
 public:
  /// Of a [..., queries, keys] tensor: bools that say which scores count, or a bias to add to them. A mask
  /// that the graph computes from nothing is evaluated, and a very large one only in some of its rows.
  MaskPattern of(const Graph& graph, NodeId mask, bool true_is_masked = false);

 private:
  std::map<std::string, MaskPattern> evaluated_;  // with no nodes
};

}  // namespace fusescope::step
