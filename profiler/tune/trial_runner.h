#pragma once

#include <thread>
#include <unordered_map>

#include "profiler/tune/planner.h"
#include "profiler/tune/trial_log.h"
#include "profiler/tune/tune.h"

namespace fusescope {

/// What became of one program.
struct TrialResult {
  TrialStatus status = TrialStatus::Unchecked;
  std::string reason;
  std::optional<Measurement> measurement;
};

/// A program that was run and compared with the reference.
struct CheckedProgram {
  Planned planned;
  TrialResult result;
  RunResult run;
  double time_us = 0;
  double rival_us = 0;  ///< Of the program that it was timed against.
  bool beats_rival = false;
};

/// Whether a check found nothing wrong. A graph that is too large for the emulator is left unchecked.
bool is_right(TrialStatus status);
/// Whether a trial with this status has a time that counts.
bool has_time(TrialStatus status);
/// Its measured time, or else its estimate. Nothing if it has none that counts.
std::optional<double> time_of(const SweepTrial& trial);
/// The indices of all of the program's launches.
std::vector<int> every_launch(const Program& program);
/// The time that these launches take together in each run, for one of `copies`.
std::vector<double> samples_of(const Measurement& measurement, const std::vector<int>& launches,
                               double copies = 1);

/// Builds, times and checks a sweep's programs, and turns a program's failure into a status. NoWorker is no
/// program's failure, and comes out of every call.
class TrialRunner {
 public:
  struct BriefTiming {
    std::shared_ptr<const Program> program;
    std::vector<Threshold> thresholds;
    std::function<void(const TrialResult&)> on_result;
  };

  /// The first three must outlive it. A device that cannot run `start` has failed. The request's budget
  /// counts from now.
  TrialRunner(const TuneRequest& asked, TuningDevice& device, TrialLog& trials, const Planned& start,
              OnTuneProgress on_progress, const std::stop_token& stop);

  /// After an interruption, or at the end of the budget.
  bool must_stop() const { return stop_.stop_requested(); }
  /// Whether the search may leave out what is unlikely to gain.
  bool is_guided() const { return request.search.strategy == Strategy::Guided && request.sweep.empty(); }
  Planner planner(const Planned& from) const { return {*from.program, request.max_peak_bytes}; }

  /// Compiles the kernels that are new. Throws Cancelled once the sweep must stop.
  void build(const std::vector<Planned>& programs);
  /// Null for a launch that has not been built.
  const Build* build_of(const Launch& launch) const;
  /// Why these launches are not worth timing: one did not compile, or they spill more than `allowed_spill`.
  std::optional<TrialResult> why_not_time(const Program& program, const std::vector<int>& launches,
                                          std::int64_t allowed_spill) const;
  std::int64_t spill_bytes(const Program& program, const std::vector<int>& launches) const;

  /// Commits the log after each result. After a fault or a hang it goes on in a new worker. Throws Cancelled
  /// once the sweep must stop.
  void time_briefly(std::span<const BriefTiming> timings);
  /// Times them in full, even after the sweep must stop. Empty if one of them failed.
  std::vector<TrialResult> time_in_turns(const std::vector<Planned>& programs);
  /// Checks a program and times it, in turns with `rival` if there is one.
  CheckedProgram check(const Planned& planned, const Planned* rival = nullptr);
  /// Likewise, but a device that fails throws.
  CheckedProgram check_or_throw(const Planned& planned, const Planned* rival = nullptr);
  /// Commits it to the log, as a trial of the whole graph.
  void record(const CheckedProgram& checked);

  /// Fills in what the result says of these launches, which make up `copies` equal kernels; with no
  /// launches, what it says of the whole program.
  SweepTrial completed(SweepTrial trial, const Program* program, const TrialResult& result,
                       const std::vector<int>& launches = {}, double copies = 1) const;

  /// Passes on `progress`, under a new stage if one is given.
  void show_progress(std::string_view stage = {});

  const TuneRequest& request;
  const DeviceInfo info;  ///< If it is no GPU, the cost model stands in for timing.
  TrialLog& log;
  TuneProgress progress;

 private:
  RunRequest run_request(const Planned& planned) const;
  TimingRequest timing_request() const;
  void require_working_device();

  TuningDevice& device_;
  Planned start_;
  OnTuneProgress on_progress_;
  std::unordered_map<std::string, Build> builds_;  ///< By the source's hash.

  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_interrupt_;
  std::jthread timer_;
};

}  // namespace fusescope
