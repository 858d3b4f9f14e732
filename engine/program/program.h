#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/knobs/knobs.h"
#include "engine/program/work.h"

namespace fusescope {

/// Every storage, and every buffer's offset in it, is a multiple of this.
inline constexpr std::int64_t kBufferAlignment = 256;

enum class BufferRole : std::uint8_t {
  Input,
  Output,        ///< Returned, or the new value of an updated input.
  Intermediate,  ///< Passed from one launch to another.
  Inspected,     ///< An intermediate with memory=global. It stays intact to the end, to be saved or shown.
  Scratch,       ///< Partial results, which hold no node's value.
};

struct Buffer {
  std::string name;
  BufferRole role = BufferRole::Intermediate;
  NodeId node{};    ///< Whose value it holds; for scratch, the node it serves.
  TensorType type;  ///< Its layout in memory.
  std::int64_t bytes = 0;

  /// The launches from the one that writes it to the last that needs it. Inputs start at 0, and whatever
  /// outlives the run ends at the last launch.
  int first = 0;
  int last = 0;
  std::optional<BufferId> inplace_of;  ///< The buffer that launch `first` overwrites with this one.
  bool donated = false;

  /// The input whose storage this lies in (an input names itself), or empty for the arena.
  std::optional<BufferId> storage;
  std::int64_t offset = 0;  ///< Bytes into that storage.
};

/// A kernel as shown to a reader: the same code under the graph's names.
struct Listing {
  std::string source;
  std::vector<std::optional<NodeId>> line_nodes;  ///< For each line, the node that it computes.
  /// Its names that C's headers may define as macros, as they do EOF.
  std::vector<std::string> possible_macros;
  /// How many u32 counters a split reduction keeps in a static array, which two streams would share.
  std::int64_t counters = 0;
  /// With counters: the kernel with no static state. A last parameter points to them, and they start at 0.
  std::string reentrant_source;
};

struct KnobNumber {
  Knob knob{};
  int value = 0;
};

/// All that the GUI, the tuner and the diagnoses know of a launch's work, whatever its kind.
struct LaunchFacts {
  std::string kind;           ///< As `plan --json` spells it. It is shown, and never tested.
  std::string impl;           ///< As the `impl` decision spells it. Empty when nothing runs it.
  std::string summary;        ///< "row kernel, 16384 x 4096, 256 threads a row".
  std::string library;        ///< "cuBLASLt" or "NCCL". Empty when no library runs it.
  std::vector<NodeId> calls;  ///< The nodes that it hands to a library, or does not run.
  std::int64_t bytes = 0;     ///< What it must read and write, each byte once.
  double flops = 0;
  /// What a library may take beside the plan's buffers, at most. Launches on one stream share it.
  std::int64_t workspace_bytes = 0;
  double estimate_us = 0;  ///< The cost model's figure. Never a measurement.

  bool runs = true;                ///< An opaque op does not, and so has no time.
  bool communicates = false;       ///< Its time depends on other ranks.
  bool bound_by_memory = false;    ///< Its bytes at the copy rate are a fair limit for its time.
  bool uses_tensor_cores = false;  ///< So their roof is the one that it is under.
  bool only_copies = false;        ///< It moves updates into their inputs, and computes no node.
  bool is_own = false;             ///< The user wrote its code.

  /// Of a kernel that Fusescope launches itself. Otherwise 0.
  std::int64_t grid = 0;
  int block = 0;
  std::int64_t shared_bytes = 0;

  /// Of a launch that has knobs to tune. Otherwise empty.
  std::string family;  ///< "row" or "matmul".
  Shape sizes;         ///< A kernel's rows and columns, or a matmul's result elements and inner length.
  std::vector<KnobNumber> knob_numbers;  ///< Each at its effective value.

  KnobValues knobs() const;
  /// Whether a library computes it on this rank alone, with kernels that only the library knows.
  bool is_library_kernel() const { return !library.empty() && !communicates; }
};

struct Launch {
  std::string name;  ///< An identifier, unique in the program.
  /// A split reduction takes two launches in a row, which have the same group. Groups count from 0.
  int group = 0;
  /// What it computes, views included, in graph order. A recomputed node is in several launches.
  std::vector<NodeId> nodes;
  std::vector<BufferId> reads;
  std::vector<BufferId> writes;
  std::vector<BufferId> arguments;  ///< The reads, then the writes.
  /// Set when it runs on a stream of its own. It starts after the launches before it, and must end before the
  /// launch with this index starts (or before the run ends, when that is the launch count).
  std::optional<int> joins_before;

  LaunchFacts facts;
  Listing listing;  ///< Empty when it has no code to show.
  Work work;
};

/// Makes `kernel` the launch's work, and brings its facts into line.
void set_kernel(Launch& launch, KernelCall kernel);

/// The code that is compiled for the launch at run time. Empty when there is none.
const std::string& source_of(const Launch& launch);

struct InputUpdate {
  NodeId input{};
  BufferId value{};  ///< It lies exactly on the input, with the input's layout.
};

/// A rewrite as a plan lists it.
struct ListedRewrite {
  std::string name;           ///< "causal-mask".
  std::vector<NodeId> nodes;  ///< The first is the one to name in a decision.
  std::string why;
  bool lowers_precision = false;
};

struct Plan;

/// All that is needed to run, draw and explain a graph under one schedule.
struct Program {
  std::vector<Launch> launches;        ///< In the order they run.
  IdVector<BufferId, Buffer> buffers;  ///< The graph's inputs come first, in order.
  std::vector<std::optional<TensorRef>> outputs;
  std::vector<InputUpdate> updates;
  std::int64_t arena_bytes = 0;
  std::int64_t peak_bytes = 0;        ///< The arena and the kernels' tables.
  std::int64_t total_peak_bytes = 0;  ///< Those, the inputs and the libraries' workspace.
  /// The launch that stores each node, else the first that computes it. Empty for inputs and dead nodes.
  IdVector<NodeId, std::optional<int>> home;
  std::vector<ListedRewrite> rewrites;   ///< Those that were made.
  std::vector<ListedRewrite> suggested;  ///< Those that were not, because they lower precision.
  /// Sentences for the user, such as why an accepted decision is likely to be slow.
  std::vector<std::string> notes;
  /// What it was made from, for questions and for recompile(). It points to the graph, and is not sent to
  /// workers.
  std::shared_ptr<const Plan> plan;
};

/// The sum of the launches' estimates.
double estimate_us(const Program& program);

/// The inputs that a run writes to, which must be restored before the next one.
std::vector<BufferId> overwritten_inputs(const Program& program);

}  // namespace fusescope
