#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/rewrite/value_ranges.h"

namespace fusescope::rewriting {

/// Whether every bias in the range hides its key: it dwarfs any score, or it is a mask's False. PyTorch
/// passes that to cuDNN as -65536, and a model in f16 as its lowest number. A range allows for their
/// rounding.
constexpr bool hides_key(double low, double high) {
  return high <= -1e30 || (low >= -67000 && high <= -64000);
}

/// Which keys each query sees. With Causal::No, all of them.
struct MaskPattern {
  Causal causal = Causal::No;
  std::int64_t window = 0;  ///< As in AttentionArguments.
};

class MaskPatterns {
 public:
  explicit MaskPatterns(const Graph& graph) : graph_(graph), ranges_(graph) {}

  /// The pattern that every element of the mask is proved to follow, in each batch and head. A bias must add
  /// nothing to the scores that it shows.
  std::optional<MaskPattern> of(NodeId mask, std::int64_t queries, std::int64_t keys);

 private:
  const Graph& graph_;
  ValueRanges ranges_;
  std::map<std::string, std::optional<MaskPattern>> proved_;  ///< Each layer may compute its own equal mask.
};

}  // namespace fusescope::rewriting
