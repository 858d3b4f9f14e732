#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"

namespace fusescope {

/// A mask that the call's own launches compute, without the axes that only repeat it.
struct UnexpandedMask {
  NodeId mask{};
  Shape shape;                  ///< The mask's, with 1 for each such axis.
  std::vector<NodeId> sources;  ///< What it is computed from.
};

/// An attention call as its launch takes it.
struct WholeCall : Composite {
  std::vector<NodeId> before_steps;          ///< What its own steps read, as the file has them.
  std::optional<UnexpandedMask> unexpanded;  ///< In place of the arguments' mask.
};

/// Another way to compute some nodes, whose precondition the graph proves. It changes no node, only what a
/// launch does to get their values. So the check's reference is still the graph as it was.
struct Rewrite {
  std::string_view name;      ///< "causal-mask".
  std::vector<NodeId> nodes;  ///< Where it applies. The first is the one to name in a decision.
  std::string why;            ///< What it does and what proves it: a sentence with no full stop.
  bool is_default = true;
  bool lowers_precision = false;  ///< Then it is only ever suggested.

  /// Of a rewrite of attention: the call, and how that changes.
  std::optional<CallId> call;
  std::function<void(WholeCall&)> change;
  /// No kernel computes these while it is on, so a decision about one of them turns it off.
  std::vector<NodeId> bypassed;
  /// The call writes these itself while it is on, so a decision about their kernels turns it off.
  std::vector<NodeId> absorbed;
};

inline constexpr std::string_view kConvolutionAsMatmul = "convolution-as-matmul";
inline constexpr std::string_view kSharedOperand = "shared-operand";

/// All that could apply to the graph.
std::vector<Rewrite> find_rewrites(const Graph& graph);

/// The attention calls, after the rewrites that are on.
std::map<CallId, WholeCall> whole_calls(const Graph& graph, const std::vector<Rewrite>& rewrites,
                                        const std::vector<bool>& are_on);

/// The tensors that the call's launches read. They may be views.
std::vector<NodeId> operands_of(const WholeCall& call);

}  // namespace fusescope
