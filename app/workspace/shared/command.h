#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "app/core/options/options.h"
#include "app/core/run/tuning.h"
#include "engine/knobs/schedule.h"
#include "engine/support/ids.h"

// Everything that a user can ask of a Workspace. A command that fails changes nothing and adds a Message.
namespace fusescope::command {

/// Replaces the graph, and forgets the history and the results.
struct Open {
  OpenOptions options;
};

/// Reads the graph's file and the user's kernels again, and keeps the decisions that still fit it.
struct Reload {};

/// From now on, reads the graph's file and the user's kernels again when they change.
struct WatchFile {};

/// From now on, saves each graph's decisions under `folder` as they are made, and restores them when it is
/// opened with none of its own. OwnFolder::State is the user's.
struct KeepDecisions {
  std::string folder;
};

/// The value "auto" clears the decision.
struct SetDecision {
  Decision decision;
};

/// Sets them together, as one entry of the history: a Diagnosis::remedy, for one.
struct SetDecisions {
  std::vector<Decision> decisions;
};

/// Cuts the edge if it is fused, and fuses it if not.
struct ToggleEdge {
  NodeId producer{};
  NodeId consumer{};
};

/// Fills Snapshot::preview with what ToggleEdge would do, and starts to compile its new kernels.
/// Post it once when the pointer reaches an edge, and again after a change of program.
struct Preview {
  NodeId producer{};
  NodeId consumer{};
};

/// Replaces the decisions. It can be undone.
struct SetSchedule {
  Schedule schedule;
  std::string label;  ///< For the history. When empty, it lists what changed.
};

/// Replaces the decisions with those that follow Inductor, and says where they cannot. It can be undone.
struct FollowInductor {};

/// Clears every decision. It can be undone.
struct ResetSchedule {};
struct Undo {};
struct Redo {};

/// Takes up the schedule of an entry of Snapshot::history. No entry is lost.
struct GoTo {
  std::size_t entry = 0;
};

/// Compares later results with this entry of the history; by default, with the current one.
struct PinBaseline {
  std::optional<std::size_t> entry;
};

/// Checks and times the current program again.
struct Run {};

/// Runs the current program, with the user's kernels if there are any, and fills Snapshot::profile.
struct Profile {};

/// Stops the runs and the profile in progress.
struct CancelRun {};

/// Whether every change starts a run by itself, as it does at first.
struct SetAutoRun {
  bool on = true;
};

struct SetCache {
  CacheMode cache = CacheMode::Cold;
};

/// As in OpenOptions. The decisions and the history stay, and the results go.
struct SetDevice {
  std::string device;
  int ranks = 1;
  std::vector<std::string> workers;
};

/// Takes inputs and expected results from this safetensors file; from none, when the path is empty.
struct SetData {
  std::string path;
};

/// Runs the current program, and writes its inputs and results to a safetensors file.
struct SaveResults {
  std::string path;
};

/// Writes the current program's kernels, after the prelude, to a CUDA file.
struct SaveCode {
  std::string path;
};

/// Writes what `fusescope export` does, of the current program with the user's kernels.
struct Export {
  std::string format;  ///< As --format spells it.
  std::string path;
};

/// Adds the kernel in a file to Snapshot::own_kernels, for this launch of the current program. A file that is
/// not there is written first, with the generated code. It is beside the graph's file.
struct EditKernel {
  int launch = 0;
};

/// Goes back to the generated kernel. The file stays.
struct DropKernel {
  std::string name;  ///< Of one of Snapshot::own_kernels.
};

/// Fills Snapshot::ptx for this launch of the current program.
struct ShowPtx {
  int launch = 0;
};

/// Tries every choice by itself against the current schedule, whenever the device has nothing else to do.
/// A change of schedule ends it.
struct Suggest {};
struct StopSuggesting {};

/// Starts a sweep that keeps the current decisions. It changes no decision: its best is offered.
struct Tune {
  TuneOptions options;
};

/// The sweep checks its best so far, and ends. The same Tune resumes it.
struct StopTuning {};

struct ImportSweep {
  std::string path;
};

/// As CSV if the path ends in ".csv", and else as JSON.
struct ExportSweep {
  std::string uid;  ///< Of one of Snapshot::sweeps.
  std::string path;
};

/// Removes it from the store, as `fusescope sweeps delete` does.
struct DeleteSweep {
  std::string uid;  ///< Of one of Snapshot::sweeps.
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

/// Fills Snapshot::step, or makes its report again. Opening a capture does this by itself.
struct ReportStep {
  std::optional<int> rank;  ///< By default, the one that it was about.
};

/// Adds the times of our kernels to the report in Snapshot::step. Other runs wait for it.
struct TimeOurKernels {};
struct StopTimingOurKernels {};

/// Fills Snapshot::applying with the capture's command and the decisions so far. It runs nothing.
struct PrepareApply {};

/// Runs a command with our back end and the decisions for the capture's graphs, and compares its step with
/// the capture's. Post it only for a line that the user has just seen and confirmed. Other runs wait for it.
struct ApplyAndMeasure {
  std::string line;  ///< For /bin/sh.
  std::string folder;
  std::string kernels = "auto";
};

/// Ends that command, and removes what it had recorded.
struct StopApplying {};

/// Answers Snapshot::endangered: the command that was held back is carried out, or dropped.
struct AnswerReplace {
  bool replace = false;
};

struct DismissMessage {
  std::uint64_t id = 0;
};

/// From now on, a notice that something was done goes away by itself.
struct ExpireNotices {
  std::chrono::milliseconds after{6000};
};

}  // namespace fusescope::command

namespace fusescope {

using Command = std::variant<
    command::Open, command::Reload, command::WatchFile, command::KeepDecisions, command::SetDecision,
    command::ToggleEdge, command::Preview, command::SetSchedule, command::ResetSchedule, command::Undo,
    command::Redo, command::GoTo, command::PinBaseline, command::Run, command::CancelRun, command::SetAutoRun,
    command::SetCache, command::SetDevice, command::SetData, command::SaveResults, command::SaveCode,
    command::ShowPtx, command::Suggest, command::StopSuggesting, command::Tune, command::StopTuning,
    command::ImportSweep, command::ExportSweep, command::Select, command::SaveSchedule, command::LoadSchedule,
    command::DismissMessage, command::FollowInductor, command::SetDecisions, command::Profile,
    command::Export, command::EditKernel, command::DropKernel, command::ExpireNotices, command::AnswerReplace,
    command::DeleteSweep, command::ReportStep, command::TimeOurKernels, command::StopTimingOurKernels,
    command::PrepareApply, command::ApplyAndMeasure, command::StopApplying>;

}  // namespace fusescope
