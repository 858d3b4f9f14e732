#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/workspace/options.h"
#include "app/workspace/outcome.h"
#include "engine/explain.h"

namespace fusescope {

struct Message {
  enum class Kind : std::uint8_t {
    Info,         ///< "Saved 3 decisions to ...".
    Offer,        ///< The store's best schedule. It goes away once that is the schedule.
    Warning,      ///< A saved decision was remapped or dropped, or a run was not recorded.
    Refusal,      ///< A decision cannot be followed.
    BadInput,     ///< Exit status 2, as for Refusal.
    DeviceError,  ///< Exit status 3.
    Bug,
  };

  std::uint64_t id = 0;  ///< Counts up from 1.
  Kind kind = Kind::Info;
  std::string text;
  std::vector<NodeId> culprits;  ///< A refusal's nodes at fault.
  Schedule offered;              ///< An offer's, for command::SetSchedule.
};

/// The answers for a command::Select.
struct Selection {
  std::string node;
  std::string other;
  std::shared_ptr<const Program> program;  ///< What they hold for. Newer answers follow a newer program.
  std::vector<DecisionInfo> decisions;     ///< `node`'s.
  std::optional<Explanation> explanation;  ///< Of `node` and `other`.
};

/// A Workspace at one moment. The large parts are shared between snapshots, so a changed pointer means
/// changed content: compare `graph` or `program` to know when to lay a view out again.
struct Snapshot {
  std::uint64_t revision = 0;  ///< Grows with every change.

  OpenOptions options;                 ///< What the graph was opened with, and the cache mode now.
  std::shared_ptr<const Graph> graph;  ///< Null until one is open; from then on `program` is set too.
  Schedule schedule;
  std::shared_ptr<const Program> program;  ///< Always `schedule`'s.
  Target target;                           ///< What `program` was planned for: the device's, once known.
  std::optional<DeviceInfo> device;        ///< Empty until the worker has answered.

  bool can_undo = false;
  bool can_redo = false;
  std::string schedule_file;  ///< The one last loaded or saved; else a name beside the graph's file.
  bool unsaved = false;       ///< The decisions have changed since they were opened, loaded or saved.

  /// Results for this graph, device and cache mode. Each may be null.
  std::shared_ptr<const Outcome> latest;
  /// The result before `latest` with another schedule. On a GPU, `latest` was timed against it: see its
  /// verdict.
  std::shared_ptr<const Outcome> previous;
  std::shared_ptr<const Outcome> first;

  std::shared_ptr<const Selection>
      selection;  ///< Null until the first answers for the selected nodes are in.

  bool auto_run = true;
  bool planning = false;  ///< Commands are waiting or being applied.
  bool running = false;
  std::string stage;  ///< What the run is doing, such as "compiling"; empty when there is none.

  /// The last few, oldest first. A refusal goes away at the next change of schedule.
  std::vector<Message> messages;

  /// Whether `latest` is of another program than the current one, so that its launches are not `program`'s.
  bool stale() const { return latest && latest->program != program; }
};

}  // namespace fusescope
