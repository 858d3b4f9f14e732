#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "engine/graph/tensor_type.h"
#include "engine/support/ids.h"

namespace fusescope {

/// What the backward of attention takes besides the forward's arguments.
struct AttentionBackward {
  NodeId grad_output{};
  NodeId output{};
  NodeId log_sum_exp{};
};

/// The arguments of scaled dot-product attention, or of its backward.
struct AttentionArguments {
  NodeId query{};
  NodeId key{};  ///< It and the value may have fewer heads than the query.
  NodeId value{};
  std::optional<NodeId> mask;  ///< Bools that say which scores count, or a bias to add to them.
  bool causal = false;
  std::optional<double> scale;  ///< Empty when it is known only at run time.
  double dropout = 0;
  std::optional<AttentionBackward> backward;
};

/// The arguments of a convolution, or of its backward. Each list has an entry for each spatial axis.
struct ConvolutionArguments {
  NodeId input{};
  NodeId weight{};
  std::optional<NodeId> bias;
  std::optional<NodeId> grad_output;  ///< Of a backward.
  Shape stride;
  Shape padding;
  Shape dilation;
  Shape output_padding;
  std::int64_t groups = 1;
  bool transposed = false;
};

/// What an implementation needs to take a call whole. The nodes that belong to the call stay its reference
/// and its fallback: a decomposition, or else an Opaque and its items.
struct Composite {
  std::variant<AttentionArguments, ConvolutionArguments> arguments;
  /// By position in the op's schema. Empty, or missing at the end, for those that the graph does not take.
  std::vector<std::optional<NodeId>> results;
};

}  // namespace fusescope
