#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/core/document/node_signature.h"
#include "app/core/document/planner.h"

// Takes decisions from one version of a graph to another. None is ever lost: one that does not fit this
// version is set aside, saved with the rest, and tried on the next.
namespace fusescope {

/// Decisions with their nodes' signatures. It is what a schedule file holds.
struct AnchoredSchedule {
  Schedule schedule;
  Schedule refused;  ///< Those that a graph could not follow. Each comes back only where it can be.
  NodeSignatures signatures;
};

/// What became of a saved decision.
struct Remap {
  Decision saved;
  std::optional<Decision> now;  ///< Under the graph's names. Empty if it was dropped.
  std::string remark;           ///< Empty, or a colon and what is not as it was.
};

struct RemappedSchedule {
  Schedule schedule;
  std::vector<std::string> changes;  ///< A sentence for each decision that was remapped or dropped.
  /// What is not in force. It has signatures only for the nodes that were not found, whose names end in "~N"
  /// so that they are not taken for the graph's own.
  AnchoredSchedule dropped;
  /// Another version may have planned the graph in another way, so what is refused now is not the user's
  /// fault.
  bool is_from_other_version = false;
  std::vector<Remap> remaps;  ///< Set by remap_schedule().
};

/// `schedule`, which is in force on `graph`, with the `dropped` decisions that it does not override.
AnchoredSchedule anchor_schedule(const Graph& graph, const Schedule& schedule,
                                 const AnchoredSchedule& dropped = {});

/// A decision is in force only when exactly one node of `graph` fits each of its names best.
RemappedSchedule remap_schedule(const Graph& graph, const AnchoredSchedule& saved);

/// Moves the `offered` decisions that can be followed into `schedule`. Returns why each of the rest cannot.
std::map<DecisionKey, std::string> take_legal(Planner& planner, Schedule& offered, Schedule& schedule);

/// Puts in force those of the refused decisions that the planner can follow.
RemappedSchedule with_legal_again(Planner& planner, RemappedSchedule remapped);

/// The same, and drops the decisions that are refused, and says which.
RemappedSchedule without_refused(Planner& planner, RemappedSchedule remapped);

/// Removes the dropped decisions with this key, where a lost node is called by its name without "~N".
void forget_dropped(AnchoredSchedule& dropped, const DecisionKey& key);

}  // namespace fusescope
