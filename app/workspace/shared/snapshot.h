#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/core/apply/recorded_command.h"
#include "app/core/document/document.h"
#include "app/core/options/options.h"
#include "app/core/run/history.h"
#include "app/core/run/outcome.h"
#include "app/core/run/trials.h"
#include "engine/explain/explain.h"
#include "profiler/results/requests.h"

namespace fusescope {

struct OwnKernel;  // app/workspace/shared/own_kernel.h
struct Sweep;      // profiler/store/sweep.h

namespace step {
struct Report;      // app/core/step/step_report.h
struct Comparison;  // app/core/apply/comparison.h
}  // namespace step

struct Message {
  enum class Kind : std::uint8_t {
    Info,         ///< "Saved 3 decisions to ...".
    Offer,        ///< The store's or a sweep's best schedule. It goes away once that is the schedule.
    Warning,      ///< A saved decision was remapped or dropped, or a run was not recorded.
    Refusal,      ///< A decision cannot be followed.
    BadInput,     ///< Exit status 2, as for Refusal.
    DeviceError,  ///< Exit status 3.
    Bug,
  };

  /// What it is about, so that it can be shown there, and be taken away when that next succeeds.
  enum class Topic : std::uint8_t { General, File, Run, Sweep, Suggestions, Profile, Kernel };

  std::uint64_t id = 0;  ///< Counts up from 1.
  Kind kind = Kind::Info;
  std::string text;
  Schedule offered;  ///< An offer's, for command::SetSchedule.
  Topic topic = Topic::General;
  std::string remedy;  ///< A line for the user's shell, if one would help.
};

/// The answers for a command::Select.
struct Selection {
  std::string node;
  std::string other;
  std::shared_ptr<const Program> program;  ///< What they hold for. Newer answers follow a newer program.
  std::vector<DecisionInfo> decisions;     ///< `node`'s.
  std::optional<Explanation> explanation;  ///< Of `node` and `other`.
  /// The sentences of explain_rewrites, for each node that has a rewrite among `decisions`.
  std::map<std::string, std::vector<std::string>> rewrites;
};

/// What a click on an edge would do. The changes are the new program's figures less the current one's.
struct EdgePreview {
  NodeId producer{};
  NodeId consumer{};
  std::optional<Refusal> refusal;  ///< When set, nothing below is.
  Schedule schedule;
  std::shared_ptr<const Program> program;
  std::int64_t bytes_change = 0;  ///< Of the traffic through global memory.
  std::int64_t peak_change = 0;
  int launches_change = 0;
};

/// What results are compared with: the schedule that the graph was opened with, until another is pinned.
struct Baseline {
  std::size_t entry = 0;  ///< In the history.
  Schedule schedule;
  std::shared_ptr<const Program> program;  ///< Set whenever a graph is open.
  std::shared_ptr<const Outcome> outcome;  ///< Null until it has run.
  bool faults = false;                     ///< The device failed on it, so nothing is timed against it.
};

/// The answer to a command::ShowPtx.
struct PtxListing {
  std::shared_ptr<const Program> program;
  int launch = 0;
  Ptx ptx;
  std::string error;  ///< Why there is no text.
};

/// An Open that failed because the file gives these inputs no types. OpenOptions::inputs can.
struct UntypedInputs {
  OpenOptions options;
  std::vector<std::string> inputs;
};

/// A file that a command would have replaced. The command waits for a command::AnswerReplace.
struct EndangeredFile {
  std::string path;
  std::string description;  ///< Completes "this is", as in "your kernel" or "not a schedule".
};

/// The sweep in progress. Its trials so far are the first of Snapshot::sweeps.
struct Tuning {
  std::string stage;
  std::size_t done = 0;
  std::size_t planned = 0;
  bool stopping = false;
};

/// The step that the open graph is part of.
struct StepState {
  std::uint64_t id = 0;  ///< Another capture has another.
  OpenOptions source;    ///< What the report is made from.
  bool has_trace = false;
  bool comes_first = false;  ///< The user opened a measured step, and asked for no graph of it.
  bool reading = false;
  std::shared_ptr<const step::Report> report;
  std::string error;   ///< Why there is no report.
  std::string timing;  ///< What a command::TimeOurKernels is doing; empty when there is none.
};

/// The capture's command, and the last command::ApplyAndMeasure.
struct ApplyState {
  RecordedCommand recorded;
  std::map<std::string, std::size_t> decisions;  ///< How many each graph has, if any.
  bool running = false;
  std::string output;  ///< The end of what the command has written.
  std::string error;   ///< There may be a result as well.
  std::shared_ptr<const step::Comparison> result;
};

/// A Workspace at one moment. The large parts are shared between snapshots, so a changed pointer means
/// changed content: compare `graph` or `program` to know when to lay a view out again.
struct Snapshot {
  std::uint64_t revision = 0;  ///< Grows with every change.

  OpenOptions options;  ///< What the graph was opened with, and the device, data and cache mode now.
  std::shared_ptr<const Document> document;  ///< What the graph's file holds. Set when `graph` is.
  std::shared_ptr<const Graph> graph;        ///< Null until one is open; from then on `program` is set too.
  Schedule schedule;
  std::shared_ptr<const Program> program;  ///< Always `schedule`'s.
  Target target;                           ///< What `program` was planned for: the device's, once known.
  std::optional<DeviceInfo> device;        ///< Empty until the worker has answered.

  /// Set for a capture, a trace or a command::ReportStep. It stays while another of its graphs is opened.
  std::optional<StepState> step;
  std::optional<ApplyState> applying;  ///< From a command::PrepareApply, until another capture is opened.

  std::shared_ptr<const UntypedInputs> untyped;  ///< Null again after the next Open.
  std::optional<EndangeredFile> endangered;

  std::shared_ptr<const History> history;  ///< Set when `graph` is.
  std::string schedule_file;  ///< The one last loaded or saved; else a name beside the graph's file.
  bool unsaved = false;       ///< The decisions have changed since they were opened, loaded or saved.

  std::shared_ptr<const Outcome>
      latest;  ///< The last run with this graph, device and cache mode. May be null.
  /// On a GPU it is timed in turns with each new schedule: see Outcome::against.
  Baseline baseline;

  /// The answer to a command::Profile. Its launches are always `program`'s, but for those in Outcome::own:
  /// it goes with any change of program, conditions or the user's kernels.
  std::shared_ptr<const Outcome> profile;
  bool profiling = false;

  /// Each is run beside `program`, and has no part in the results above, the history, suggestions or sweeps.
  std::vector<std::shared_ptr<const OwnKernel>> own_kernels;

  /// Always for `program`, but maybe of an edge asked for earlier.
  std::shared_ptr<const EdgePreview> preview;
  std::shared_ptr<const PtxListing> ptx;
  std::shared_ptr<const Trials> suggestions;  ///< The answers so far to a command::Suggest.
  bool suggesting = false;
  /// This graph's, newest first: the one in progress, the store's, and those that come with Fusescope.
  std::vector<std::shared_ptr<const Sweep>> sweeps;
  std::optional<Tuning> tuning;

  /// Null until the first answers for the selected nodes are in.
  std::shared_ptr<const Selection> selection;

  bool auto_run = true;
  bool planning = false;  ///< Commands are waiting or being applied.
  bool running = false;
  std::string stage;  ///< What the run is doing, such as "compiling"; empty when there is none.

  /// The last few, oldest first. A refusal or a notice goes away at the next change of schedule.
  std::vector<Message> messages;

  bool can_undo() const { return history && history->now().parent; }
  bool can_redo() const { return history && history->now().next; }

  /// Whether `latest` is of another program than the current one, so that its launches are not `program`'s.
  bool stale() const { return latest && latest->program != program; }
};

}  // namespace fusescope
