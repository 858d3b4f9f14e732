#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/inductor/memory_plan.h"

// What Inductor decided for a graph, in terms of that graph's nodes. docs/json.md says how it is known.
namespace fusescope::inductor {

enum class StepKind : std::uint8_t { Triton, Cpp, Extern, UsersTriton };

/// Whether it is one call of the graph, which Inductor did not write and fuses nothing into.
inline bool is_opaque(StepKind kind) { return kind == StepKind::Extern || kind == StepKind::UsersTriton; }

/// Where a step's nodes were learnt from.
enum class Evidence : std::uint8_t {
  Unknown,
  Provenance,
  Fragment,  ///< The graph fragment above the kernel in output_code.py.
  Log,
  Buffers,  ///< Inferred: all that lies between the buffers that it reads and those that it writes.
  Order,    ///< Inferred: the nth extern call of an op is the graph's nth.
};

/// As `plan --json` spells them.
std::string_view name_of(StepKind kind);
std::string_view name_of(Evidence evidence);

/// "from the provenance file".
std::string_view describe(Evidence evidence);

/// One kernel or extern call. A C++ kernel runs unfused loops one after another, so each of those is a step
/// when their nodes can be told apart.
struct Step {
  std::string name;  ///< "triton_poi_fused_gelu_1", "extern_kernels.mm", "cpp_fused_add_0 loop 2".
  StepKind kind = StepKind::Triton;
  int line = 0;  ///< Of the call in output_code.py.
  Evidence evidence = Evidence::Unknown;
  std::vector<NodeId> nodes;     ///< Sorted, without views. A recomputed node is in several steps.
  std::vector<std::string> ops;  ///< The scheduler's names for its parts, which the fusion log uses.
  int loops = 1;                 ///< More for a C++ kernel that could not be taken apart.
  /// It computes no node: it lays out an operand of a call, adds its bias, waits, or copies a view. `nodes`
  /// are then that call's or that view's.
  bool assists = false;
};

struct Reuse {
  Storage result;
  Storage target;
  int step = 0;           ///< The one that writes `result`.
  bool in_place = false;  ///< That step also reads `target`. If not, `target` was dead by then.
};

/// A "cannot fuse" line of the fusion log.
struct LoggedRefusal {
  std::vector<std::string> first;  ///< Ops.
  std::vector<std::string> second;
  std::string reason;
  int line = 0;
};

/// The node that each buffer holds, for those that can be told.
using Holdings = std::map<std::string, NodeId>;

struct Record {
  std::string folder;
  std::vector<Step> steps;  ///< In the order they run.
  std::vector<Reuse> reuses;
  std::vector<Storage> ops;  ///< The scheduler's ops, each with the node that it computes.
  Holdings holdings;
  MemoryPlan memory;

  std::vector<NodeId> donated;
  std::string donation_source;      ///< Empty when it is not a backward, or nothing says.
  bool donation_is_logged = false;  ///< If not, it is inferred.

  std::string log;  ///< The file that has this graph's fusion log, if any does.
  std::vector<LoggedRefusal> refusals;

  std::vector<std::string> notes;  ///< What could not be read or matched, a sentence each.
};

/// For each node, the steps that compute it, in order.
IdVector<NodeId, std::vector<int>> steps_by_node(const Graph& graph, const Record& record);

/// The file's names for the calls that made these nodes, without repeats.
std::vector<std::string> names_of(const Graph& graph, const std::vector<NodeId>& nodes);

/// "add_3 (buf2)", or "buf2" when its node is unknown.
std::string describe(const Graph& graph, const Storage& storage);

}  // namespace fusescope::inductor
