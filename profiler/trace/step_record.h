// What `capture` notes of a process besides its trace: a rankR.step.json. docs/capture.md describes it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace fusescope::trace {

/// As fusescope.report() gives them, when our back end compiled a graph.
struct BackendLaunch {
  std::string name;
  std::string by;  ///< "fusescope", "inductor" or "library".
  std::vector<std::string> nodes;
  std::string why;
};

struct BackendDecision {
  std::string decision;
  bool followed = false;
  std::string why;
};

struct BackendGraph {
  bool is_ours = false;  ///< Our launches run it, and not Inductor's code.
  std::string why;
  std::vector<BackendLaunch> launches;
  std::vector<BackendDecision> decisions;
};

struct RecordedGraph {
  std::string folder;  ///< Within the capture.
  std::string module;  ///< The eager one in whose call it was compiled. Other layers may share the graph.
  /// Its symbols' values in the measured steps. Absent if they varied.
  std::optional<std::map<std::string, std::int64_t>> dims;
  std::optional<BackendGraph> backend;
};

/// A graph break or a recompilation.
struct CompileEvent {
  std::string reason;
  SourceLine source;
  int count = 1;
  double seconds = 0;  ///< That the recompilations took. 0 when unknown.
};

struct StepRecord {
  int rank = 0;
  int world_size = 1;
  double memory_bytes_per_s = 0;     ///< The GPU's nominal bandwidth. 0 when unknown.
  std::vector<double> step_us;       ///< Of warm steps, with the profiler off.
  std::int64_t allocated_bytes = 0;  ///< On the GPU, as the first step began.
  std::vector<RecordedGraph> graphs;
  std::map<std::string, std::int64_t> resident;  ///< Bytes of "weights", "optimizer" and so on.
  std::map<std::string, std::string> code;       ///< By "FILE:LINE".
  std::vector<CompileEvent> graph_breaks;
  std::vector<CompileEvent> recompilations;
  std::vector<std::string> notes;
  std::string torch;  ///< Its version.
  /// The script's own options of torch.compile, with their values in Python. Only `apply` records them.
  std::map<std::string, std::string> compile_options;
};

/// Throws UserError.
StepRecord read_step_record(const std::string& path);

}  // namespace fusescope::trace
