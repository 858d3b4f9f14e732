// Where one step's time and memory go. Times are in microseconds, and for one step.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/core/document/document.h"
#include "profiler/trace/step_record.h"

namespace fusescope::step {

/// Whose times a report has. One report never mixes them: only the fields named `ours_` are another's.
enum class Figures : std::uint8_t {
  PyTorch,   ///< Measured in the user's run.
  Ours,      ///< Fusescope's kernels, measured by the worker.
  Estimate,  ///< The cost model's, for Fusescope's kernels.
};

/// "pytorch", "fusescope" or "estimate".
std::string_view name_of(Figures figures);

struct StepGraph {
  std::string title;  ///< "model__0_forward_1.0".
  OpenOptions open;   ///< What opens it.
  /// Null when it cannot be opened. The report's nodes are this document's.
  std::shared_ptr<const Document> document;
  bool sizes_are_known = true;  ///< False if it has symbolic sizes whose values in the step are not known.
  double calls = 0;
  std::string module;  ///< As in trace::RecordedGraph.
  /// What our back end launched in place of Inductor's code. Empty if that code ran.
  std::vector<trace::BackendLaunch> our_launches;

  bool is_ours() const { return !our_launches.empty(); }
};

/// What a piece of work or of memory belongs to. Any part may be unknown.
struct Origin {
  std::optional<int> graph;   ///< Its position in the report's graphs.
  std::vector<NodeId> nodes;  ///< Sorted.
  std::string module;         ///< Of the node that does most of the work, as `source` is.
  SourceLine source;
};

/// All the runs of the GPU kernel, copy or memset of one name.
struct KernelTime {
  std::string name;
  double count = 0;
  double time_us = 0;
};

enum class WorkKind : std::uint8_t {
  Generated,  ///< A kernel that the compiler wrote.
  Library,    ///< A call in a graph, as to cuBLAS or cuDNN.
  Collective,
  Copy,   ///< Between devices, or to a CUDA graph's inputs.
  Eager,  ///< An op outside the graphs.
  Unattributed,
};

/// "generated", "library" and so on.
std::string_view name_of(WorkKind kind);

/// One launch of a graph, or all the calls of an eager op from one line. A library call may run several
/// kernels.
struct Work {
  WorkKind kind = WorkKind::Unattributed;
  std::string name;  ///< Inductor's kernel, or the op.
  std::string what;  ///< What it computes, for a reader: "mm bf16[4096, 2048], bf16[2048, 512]".
  Origin origin;
  std::optional<int> launch;  ///< Which of Inductor's steps for the graph; in a report of ours, our launch.
  std::string region;         ///< The annotation around an eager op, as "Optimizer.step#AdamW.step".
  double count = 0;
  double time_us = 0;
  std::optional<double> limit_us;  ///< The least time that the roofline allows. Never above `time_us`.
  /// Our kernels for the same nodes, as the worker measured them. Of several launches that are one of ours,
  /// the slowest has that time and the others have 0.
  std::optional<double> ours_us;
  std::vector<KernelTime> kernels;
};

enum class Grouping : std::uint8_t { Kernel, Module, Line };

struct Row {
  std::string name;
  std::string what;  ///< A kernel's ops, or a line's code.
  double count = 0;
  double time_us = 0;
  /// Set if nearly all of the row's time has one. The rest counts as it is.
  std::optional<double> limit_us;
  std::optional<double> ours_us;  ///< Set only if all of the row's work has it.
  std::vector<int> work;          ///< Positions in the report's work, slowest first.
};

enum class IdleCause : std::uint8_t {
  GraphLaunches,  ///< The host was inside a compiled graph, and launched too slowly.
  EagerLaunches,  ///< The same outside the graphs, with the Python between the ops.
  Synchronise,    ///< The host had waited for the GPU, and so had nothing queued.
  DataLoading,
  BetweenKernels,  ///< The next kernel was already queued.
  Unexplained,     ///< The profiled steps were that much shorter than the others.
};

/// "graph-launches" and so on.
std::string_view name_of(IdleCause cause);
/// "the host launches the graphs' kernels too slowly".
std::string_view describe(IdleCause cause);

struct Idle {
  IdleCause cause = IdleCause::BetweenKernels;
  double time_us = 0;
  SourceLine source;  ///< Where most of it arises, if that is known.
};

/// Memory that is alive at the peak.
struct Holder {
  std::string name;  ///< "weights", or what made it: a node or an op.
  Origin origin;
  std::int64_t bytes = 0;
  int tensors = 0;
  bool is_resident = false;  ///< It was there before the measured steps.
};

struct MemorySample {
  double time_us = 0;  ///< On the timeline.
  std::int64_t bytes = 0;
};

struct Memory {
  std::int64_t peak_bytes = 0;
  std::int64_t reserved_bytes = 0;  ///< What the allocator held from the driver. 0 when unknown.
  std::int64_t device_bytes = 0;    ///< 0 when unknown.
  std::string peak_at;              ///< The launch or op.
  Origin origin;                    ///< Its origin.
  std::vector<Holder> alive;        ///< Largest first. They add up to the peak.
  std::vector<MemorySample> samples;
};

/// Of the profiled steps.
struct RankSummary {
  int rank = 0;
  double step_us = 0;
  double compute_us = 0;  ///< While a kernel other than a collective's runs.
  double communication_us = 0;
  double exposed_us = 0;  ///< Of the communication, with no other kernel running.
};

/// A bar on the timeline of one real step, which starts at 0.
struct Span {
  int lane = 0;
  std::string name;
  double start_us = 0;
  double end_us = 0;
  std::optional<int> work;
};

struct Timeline {
  std::vector<std::string> lanes;  ///< "host", then "stream 7" and so on.
  std::vector<Span> spans;         ///< By lane, then start.
  double length_us = 0;            ///< With the profiler on, which slows the host.
};

struct Finding {
  std::string kind;  ///< "host-bound". docs/report.md lists them.
  std::string title;
  Origin origin;
  std::string evidence;
  std::string remedy;             ///< Code or a command to type.
  std::string advice;             ///< Where to type it, and when it applies.
  std::optional<double> gain_us;  ///< For a step. Empty when it is not known.
  std::optional<std::int64_t> gain_bytes;
  bool gain_is_measured = false;
  std::vector<int> work;  ///< What the evidence is made of, slowest first.
};

/// Several of Inductor's kernels that are one launch in our plan.
struct Merge {
  std::vector<int> work;
  int kernels = 0;   ///< How many, in one call of the graph.
  std::string node;  ///< One that it stores.
  double time_us = 0;
  bool is_measured = false;
};

/// The wall time of fewer timed steps is the fastest one's.
inline constexpr std::size_t kFewestForMedian = 10;

struct Report {
  std::string source;  ///< The capture or graph, as the user named it.
  std::string trace;   ///< The file that the times come from, if any.
  Figures figures = Figures::Estimate;
  std::string device;  ///< "NVIDIA H100 80GB HBM3", or "CPU".
  bool on_gpu = true;
  Target target;  ///< What the limits are for.
  bool uses_cuda_graphs = false;
  int steps = 0;                 ///< How many were measured.
  std::string torch;             ///< Its version, if `capture` recorded it.
  std::vector<double> timed_us;  ///< Each step that `capture` timed with the profiler off.

  std::optional<double> step_us;  ///< Wall-clock time. Only PyTorch's figures have one.
  bool step_is_profiled = false;  ///< Whether the profiler, which slows the host, was on for `step_us`.
  double kernels_us = 0;          ///< The sum of all kernels, copies and memsets, and so of `work`.
  double busy_us = 0;             ///< While any of them runs.
  double unattributed_us = 0;
  std::vector<Idle> idle;  ///< Largest first. With `busy_us` they add up to `step_us`.

  std::vector<StepGraph> graphs;
  std::vector<Work> work;
  std::optional<Memory> memory;  ///< PyTorch's allocator's with its figures, and else our plan's.
  Timeline timeline;             ///< Empty unless the figures are PyTorch's.

  int rank = 0;                    ///< The one that all else is about.
  int slowest_rank = 0;            ///< The one that the others wait for.
  std::vector<RankSummary> ranks;  ///< Empty with one.

  std::vector<trace::CompileEvent> graph_breaks;
  std::vector<trace::CompileEvent> recompilations;
  std::vector<Merge> merges;
  std::vector<Finding> findings;  ///< By what they could win.
  std::vector<std::string> notes;
  std::string ours_device;  ///< Where `ours_us` were measured. Empty when they were not.
};

/// Slowest first. They add up to the report's `kernels_us`.
std::vector<Row> rows_of(const Report& report, Grouping grouping);

/// The file's names for the origin's nodes.
std::vector<std::string> node_names(const Report& report, const Origin& origin);

/// "model.py:12", or nothing.
std::string place_of(const SourceLine& source);

/// "87.3 us", "16.12 ms".
std::string format_duration(double microseconds);

}  // namespace fusescope::step
