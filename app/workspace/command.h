#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "app/workspace/options.h"
#include "engine/schedule/schedule.h"
#include "engine/support/ids.h"

// Everything that a user can ask of a Workspace. A command that fails changes nothing and adds a Message.
namespace fusescope::command {

/// Replaces the graph, and forgets the history and the results.
struct Open {
  OpenOptions options;
};

/// The value "auto" clears the decision.
struct SetDecision {
  Decision decision;
};

/// Cuts the edge if it is fused, and fuses it if not.
struct ToggleEdge {
  NodeId producer{};
  NodeId consumer{};
};

/// Replaces the decisions. It can be undone.
struct SetSchedule {
  Schedule schedule;
};

/// Clears every decision. It can be undone.
struct ResetSchedule {};
struct Undo {};
struct Redo {};

/// Checks and times the current program again.
struct Run {};

/// Stops the run in progress.
struct CancelRun {};

/// Whether every change starts a run by itself, as it does at first.
struct SetAutoRun {
  bool on = true;
};

struct SetCache {
  CacheMode cache = CacheMode::Cold;
};

/// Keeps Snapshot::selection filled for `node`, and for the pair when there is an `other`. They are names, as
/// in Node::name. An empty `node` selects nothing.
struct Select {
  std::string node;
  std::string other;
};

/// An empty path means Snapshot::schedule_file.
struct SaveSchedule {
  std::string path;
};

/// Replaces the decisions with a file's. It can be undone.
struct LoadSchedule {
  std::string path;
};

struct DismissMessage {
  std::uint64_t id = 0;
};

}  // namespace fusescope::command

namespace fusescope {

using Command = std::variant<command::Open, command::SetDecision, command::ToggleEdge, command::SetSchedule,
                             command::ResetSchedule, command::Undo, command::Redo, command::Run,
                             command::CancelRun, command::SetAutoRun, command::SetCache, command::Select,
                             command::SaveSchedule, command::LoadSchedule, command::DismissMessage>;

}  // namespace fusescope
