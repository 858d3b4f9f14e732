#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "app/core/document/document.h"
#include "app/core/run/outcome.h"
#include "profiler/store/store.h"

namespace fusescope {

struct Job {
  using Clock = std::chrono::steady_clock;

  Schedule schedule;
  std::shared_ptr<const Program> program;   ///< `schedule`, compiled for the runner's device.
  std::shared_ptr<const Outcome> baseline;  ///< An earlier run, to be timed again beside this one on a GPU.
  CacheMode cache = CacheMode::Cold;
  bool time = true;  ///< When false, the program is only checked, and nothing is recorded.
  bool save = false;
  bool count = false;  ///< Whether to collect counters, and diagnose.
  /// Whether the user asked for this very run, and so would wait for the emulator.
  bool is_awaited = false;
  /// Set by with_own_kernels(). Such a job is timed against `generated`, and is never recorded.
  std::vector<OwnLaunch> own;
  std::shared_ptr<const Program> generated;
  Clock::time_point requested = Clock::now();  ///< Where Outcome::latency_ms counts from.
};

/// A job for the graph, target and cache mode of `base` under another schedule, with generated kernels only.
/// Throws as compile() does.
Job job_for(const Job& base, Schedule schedule);

/// Runs programs on the device that the options name, and records them in their store.
/// Calls block; make them one at a time.
class Runner {
 public:
  /// `origin` is what the store says that the trials came from. Starts nothing yet. Throws UserError.
  Runner(const OpenOptions& options, std::string origin);

  Client& client() { return client_; }

  /// Throws what Client::run throws, and KernelError. A store that fails costs only the record: see
  /// Outcome::store_error.
  Outcome run(const Document& document, const Job& job, const Client::Progress& progress = {},
              const std::stop_token& stop = {});

 private:
  /// Returns why it could not, or nothing.
  std::string record(const Trial& trial);

  Client client_;
  std::string origin_;
  std::string store_path_;
  std::optional<Store> store_;
};

}  // namespace fusescope
