#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/program/program.h"
#include "profiler/results/check_report.h"
#include "profiler/results/counters.h"
#include "profiler/results/measurement.h"
#include "profiler/results/tensor_summary.h"

namespace fusescope {

/// What becomes of a program that would keep the emulator busy. It makes no difference on a GPU.
enum class Patience : std::uint8_t {
  MustRun,  ///< It runs, or is refused if it would take over $FUSESCOPE_EMULATOR_MINUTES.
  Long,     ///< It is left unchecked in place of being refused.
  Short,    ///< The same, after some seconds unless that variable is set.
};

struct RunRequest {
  std::shared_ptr<const Graph> graph;
  std::shared_ptr<const Program> program;
  /// When set, it is timed in runs that alternate with `program`'s, on the same inputs.
  std::shared_ptr<const Program> baseline;
  bool time = true;  ///< The emulator gives no times whatever this says.
  CacheMode cache = CacheMode::Cold;
  std::uint64_t seed = 0;
  std::string data;  ///< A safetensors file's content: inputs, and results to compare with. May be empty.
  std::string data_name;  ///< Names it in errors.
  bool save = false;      ///< Whether to fill RunResult::saved.
  bool count = false;     ///< Whether to fill RunResult::counters, after the timing.
  Patience patience = Patience::MustRun;
  bool is_brief = false;  ///< Whether a check with no timing gets as few stress inputs as a timed one.
};

/// What the device's compiler said of a generated kernel.
struct KernelFacts {
  std::optional<int> registers;
  std::int64_t spill_bytes = 0;
  bool cached = false;
  /// Why generated kernels ran a call that the plan gives to a library. Empty when they did not.
  std::string fallback;
};

struct RunResult {
  CheckReport check;
  std::vector<KernelFacts> kernels;  ///< One for each launch.
  std::optional<Measurement> measurement;
  std::optional<Measurement> baseline;
  std::optional<Verdict> verdict;  ///< `measurement` against `baseline`.
  double compile_ms = 0;
  std::string saved;                     ///< A safetensors file's content: rank 0's inputs and results.
  std::vector<TensorSummary> inspected;  ///< Rank 0's, for each intermediate with memory=global.
  std::optional<CounterReport> counters;
};

/// The result of compiling a kernel's source.
struct Build {
  KernelFacts facts;
  std::string binary_hash;  ///< Equal for sources that gave the same machine code.
  std::string error;        ///< Empty when it compiled.
};

/// Programs of one graph, to be timed on a GPU and not checked.
struct TimingRequest {
  std::shared_ptr<const Graph> graph;
  std::vector<std::shared_ptr<const Program>> programs;
  /// For each program, the times of which it must beat one to get more than two runs. When this is empty, the
  /// programs are instead timed in full, in turns.
  std::vector<std::vector<Threshold>> thresholds;
  CacheMode cache = CacheMode::Cold;
  std::string data;
  std::string data_name;
};

struct Timing {
  std::optional<Measurement> measurement;
  bool cut_off = false;
  std::string error;  ///< Why there is no measurement: the program could not be loaded.
};

struct Ptx {
  std::string text;
  /// For each line, the line of the launch's Listing that it comes from. Both count from 0.
  std::vector<std::optional<int>> listing_lines;
};

}  // namespace fusescope
