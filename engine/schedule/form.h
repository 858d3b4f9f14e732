#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/knobs/schedule.h"
#include "engine/rewrite/rewrite.h"

namespace fusescope {

/// A call that the graph has as its decomposition, and that one launch may stand for.
struct CompositeCall {
  CallId call{};
  WholeCall whole;               ///< After the rewrites that are on.
  std::vector<NodeId> operands;  ///< They may be views.
  std::vector<NodeId> results;   ///< Sorted, and later than the operands.
  std::vector<NodeId> steps;     ///< The nodes that only lead from the file's operands to those. Sorted.
  /// A result that the launch writes even if only the others are read.
  std::optional<NodeId> always_written;
};

using Rewrites = std::shared_ptr<const std::vector<Rewrite>>;

/// The nodes that a name stands for in a `rewrite` decision: the one under its views, and all of its call's.
std::vector<NodeId> rewritten_nodes_named(const Graph& graph, const std::string& name);

/// For each rewrite, whether it is on. Throws Refused where the decisions on one disagree.
std::vector<bool> chosen_rewrites(const Graph& graph, const std::vector<Rewrite>& rewrites,
                                  const Schedule& schedule);

std::vector<CompositeCall> composite_calls(const Graph& graph, const std::vector<Rewrite>& rewrites,
                                           const std::vector<bool>& are_on);

/// Which nodes of a graph a plan computes, where the graph has more than one way to a value. A Dataflow
/// depends on no other decision but the rewrites that are on.
struct Form {
  /// The composite calls that are computed step by step, each with the cause unless that is
  /// `impl=decomposed`.
  std::map<CallId, std::string> decomposed;

  bool operator==(const Form&) const = default;
};

/// A call is decomposed if `impl` says so, if a decision needs its steps, or if no launch can take it whole.
/// Throws Refused where the decisions on a call disagree.
Form form_of(const Graph& graph, const std::vector<CompositeCall>& calls, const Schedule& schedule);

}  // namespace fusescope
