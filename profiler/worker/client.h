#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/program.h"
#include "engine/target.h"
#include "profiler/check/check_report.h"
#include "profiler/check/tensor_summary.h"
#include "profiler/device/device.h"
#include "profiler/measure/counters.h"
#include "profiler/measure/measurement.h"

namespace fusescope {

inline constexpr int kMostRanks = 64;

struct WorkerOptions {
  /// "auto", "cuda:N" or "emulator". The i-th rank of a machine takes its GPU (N + i) modulo their count.
  std::string device = "auto";
  int ranks = 1;  ///< With `commands`, 1 stands for as many as they start, and more repeats them.
  /// The worker program; empty for the fusescope-worker beside the running one.
  std::string program;
  /// How long a kernel may run before it counts as hung; 0 for $FUSESCOPE_WATCHDOG_SECONDS, or 60.
  double watchdog_seconds = 0;
  /// Shell commands that start workers, in place of `program`. Only the user names them, never a file.
  std::vector<std::string> commands;
  /// How long they may take. 0 for $FUSESCOPE_START_SECONDS, or five minutes apart from any wait in a queue.
  double start_seconds = 0;
};

/// Fills in the program and the times where they are left open. Throws UserError.
WorkerOptions with_defaults(WorkerOptions options);

struct DeviceInfo {
  std::string name;  ///< "NVIDIA H100 80GB HBM3" or "emulator".
  bool is_gpu = false;
  std::string driver;
  std::string compiler;
  std::string why_no_gpu;  ///< When "auto" fell back on the emulator.
  Target target;
  std::vector<std::string> gpus;   ///< The names of cuda:0, cuda:1 and so on. Empty on the emulator.
  std::int64_t memory_bytes = 0;   ///< On the emulator, what its process may take.
  double clock_mhz = 0;            ///< The SMs' highest. 0 on the emulator.
  int ranks = 1;                   ///< How many there are, which WorkerOptions::commands may decide.
  std::vector<std::string> hosts;  ///< Where those commands' workers run, without repeats. Else empty.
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
};

/// What the device's compiler said of a generated kernel.
struct KernelFacts {
  std::optional<int> registers;
  std::int64_t spill_bytes = 0;
  bool cached = false;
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

/// What became of a kernel's source.
struct Build {
  KernelFacts facts;
  std::string binary_hash;  ///< Equal for sources that gave the same machine code.
  std::string error;        ///< Empty when it compiled.
};

/// Programs of one graph, to be timed on a GPU and not checked.
struct TimingRequest {
  std::shared_ptr<const Graph> graph;
  std::vector<std::shared_ptr<const Program>> programs;
  /// For each program, what it must do to be worth more than two runs. When this is empty, the programs are
  /// instead timed in full, in turns.
  std::vector<std::vector<Bar>> bars;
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

/// No worker could be started, so the request is not to blame.
class NoWorker : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// Thrown by Client::run when it was asked to stop.
class Cancelled : public std::exception {};

/// Drives one worker process for each rank. They stay alive between requests, and one that died is started
/// again for the next. When a command's link drops during a request, it is started again, and the request is
/// repeated once. Calls block, so make them off the UI thread, one at a time.
class Client {
 public:
  /// Throws UserError for options that make no sense. Starts nothing yet.
  explicit Client(WorkerOptions options);
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  using Progress = std::function<void(const std::string& stage)>;

  /// Starts the workers if it is not yet known. A command may wait in a queue: `progress` hears of that, and
  /// after `stop` the command keeps its place for the next call. Throws DeviceError, UserError or Cancelled.
  const DeviceInfo& device(const Progress& progress = {}, const std::stop_token& stop = {});

  /// Compiles, checks and times. Throws DeviceError, Cancelled, or UserError for data that does not fit.
  RunResult run(const RunRequest& request, const Progress& progress = {}, const std::stop_token& stop = {});

  /// Compiles kernels' sources on all cores, and keeps them loaded. Needs a GPU. Throws as `run` does.
  std::vector<Build> build(const std::vector<std::string>& sources, const std::stop_token& stop = {});

  /// Passes on each program's timing, in order. With bars it does so as soon as there is one, so a
  /// DeviceError is about the first program that has had none. Needs a GPU. Throws as `run` does.
  void time(const TimingRequest& request, const std::function<void(Timing)>& on_timing,
            const std::stop_token& stop = {});

  /// Leaves the program's kernels in the cache, where a run will find them. Throws as `run` does.
  void compile_ahead(const Program& program, const std::stop_token& stop = {});

  /// Needs no GPU. Throws UserError, with a sentence to show, for a launch that has no generated kernel and
  /// for a worker without NVRTC; otherwise as `run` does.
  Ptx ptx(const Launch& launch, const Target& target, const std::stop_token& stop = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fusescope
