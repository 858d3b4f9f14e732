#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/rewrite/value_ranges.h"

namespace fusescope::rewriting {

/// A bias at or below this hides its key. PyTorch passes -65536 to cuDNN for a mask's False, and models use
/// their type's lowest number. The key's weight is then 0 unless a row's scores are some 60,000 apart.
inline constexpr double kHidingBias = -60000;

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
