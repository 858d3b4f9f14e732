#pragma once

#include <thread>
#include <unordered_map>

#include "profiler/tune/journal.h"
#include "profiler/tune/planner.h"
#include "profiler/tune/tune.h"

namespace fusescope {

/// What became of one program.
struct Reading {
  TrialStatus status = TrialStatus::Unchecked;
  std::string reason;
  std::optional<Measurement> measurement;
};

/// A program that was run and compared with the reference.
struct Checked {
  Planned planned;
  Reading reading;
  RunResult run;
  double time_us = 0;
  double rival_us = 0;  ///< Of the program that it was set against.
  bool beats_rival = false;
};

/// Whether a trial with this status has a time that counts.
bool has_time(TrialStatus status);
/// Whether it was checked, and not found wrong.
bool is_right(TrialStatus status);
/// Its measured time, or else its estimate. Nothing if it has none that counts.
std::optional<double> time_of(const SweepTrial& trial);

/// What the stages of a sweep share: planning, building, timing and checking, each of which turns a
/// candidate's failure into a status. NoWorker is no candidate's failure, and comes out of them all.
class Lab {
 public:
  using Progress = std::function<void(const TuneProgress&)>;

  /// The first three must outlive it. A device that cannot run `start` has failed. The request's budget
  /// counts from now.
  Lab(const TuneRequest& request, Rig& rig, Journal& journal, const Planned& start, Progress progress,
      const std::stop_token& stop);

  const TuneRequest& request() const { return request_; }
  const Graph& graph() const { return *request_.graph; }
  const Target& target() const { return device_.target; }
  Journal& journal() const { return journal_; }
  /// If not, the cost model stands in for timing.
  bool measures() const { return device_.is_gpu; }
  /// After an interruption, or at the end of the budget.
  bool must_stop() const { return stop_.stop_requested(); }
  Planner planner() const { return {graph(), target(), request_.max_peak_bytes}; }

  /// Compiles the kernels that are new. Throws Cancelled once the sweep must stop.
  void build(const std::vector<Planned>& programs);
  /// Null for a launch that has not been built.
  const Build* build_of(const Launch& launch) const;
  /// Why these launches are not worth timing: one did not compile, or they spill more than `spill_bytes`.
  std::optional<Reading> screen(const Program& program, const std::vector<int>& launches,
                                std::int64_t spill_bytes) const;
  std::int64_t spill_bytes(const Program& program, const std::vector<int>& launches) const;

  /// Times each program briefly, and commits the journal after passing on each reading. After a fault or a
  /// hang it goes on in a new worker. Throws Cancelled once the sweep must stop.
  void glance(const std::vector<Planned>& programs, const std::vector<std::vector<Bar>>& bars,
              const std::function<void(std::size_t, const Reading&)>& on_reading);
  /// Times them in full and in turns, even after the sweep must stop. Empty if one of them failed.
  std::vector<Reading> race(const std::vector<Planned>& programs);
  /// Checks a program and times it, in turns with `rival` if there is one.
  Checked check(const Planned& planned, const Planned* rival);
  /// Likewise, but a device that fails throws.
  Checked check_or_throw(const Planned& planned, const Planned* rival);
  /// Commits it to the journal, as a trial of the whole graph.
  void record(const Checked& checked);

  /// Fills in what the reading says of these launches, which make up `copies` equal kernels; with no
  /// launches, what it says of the whole program.
  SweepTrial completed(SweepTrial trial, const Program* program, const Reading& reading,
                       const std::vector<int>& launches = {}, std::size_t copies = 1) const;

  /// Change it, then call `show_progress`.
  TuneProgress& progress() { return progress_; }
  void show_progress() const;

 private:
  TimingRequest timing_request(std::span<const Planned> programs) const;
  Reading blame(const DeviceError& error);

  const TuneRequest& request_;
  Rig& rig_;
  Journal& journal_;
  std::shared_ptr<const Program> known_good_;
  DeviceInfo device_;
  Progress on_progress_;
  TuneProgress progress_;
  std::unordered_map<std::string, Build> builds_;  ///< By the source's hash.

  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_interrupt_;
  std::jthread timer_;
};

/// The indices of all of the program's launches.
std::vector<int> every_launch(const Program& program);

}  // namespace fusescope
