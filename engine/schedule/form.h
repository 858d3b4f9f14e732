#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/knobs/schedule.h"

namespace fusescope {

/// A call that the graph has as its decomposition, and that one launch may stand for.
struct CompositeCall {
  CallId call{};
  std::vector<NodeId> operands;  ///< They may be views.
  std::vector<NodeId> results;   ///< Sorted, and later than the operands.
  std::vector<NodeId> steps;     ///< The nodes between the two, but for views of the operands. Sorted.
  /// A result that the launch writes even if only the others are read.
  std::optional<NodeId> always_written;
};

std::vector<CompositeCall> composite_calls(const Graph& graph);

/// Which nodes of a graph a plan computes, where the graph has more than one way to a value. A Dataflow
/// depends on no other decision.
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
