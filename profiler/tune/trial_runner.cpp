#include "profiler/tune/trial_runner.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <numeric>
#include <set>
#include <utility>

#include "engine/support/error.h"
#include "engine/support/text.h"
#include "profiler/measure/statistics.h"
#include "profiler/support/hash.h"

namespace fusescope {
namespace {

TrialResult result_of(Timing timing) {
  if (!timing.measurement) return {TrialStatus::Refused, std::move(timing.error)};
  return {timing.cut_off ? TrialStatus::CutOff : TrialStatus::Unchecked, {}, std::move(timing.measurement)};
}

TrialResult result_of(const RunResult& run) {
  if (run.check.status == CheckStatus::Unchecked) return {TrialStatus::Unchecked, join(run.check.notes, " ")};
  if (run.check.status == CheckStatus::Passed) return {TrialStatus::Passed, {}, run.measurement};
  if (run.check.status == CheckStatus::Partial)
    return {TrialStatus::Partial, join(run.check.notes, " "), run.measurement};
  const auto wrong = std::ranges::find(run.check.comparisons, false, &Comparison::passed);
  return {TrialStatus::Wrong, wrong != run.check.comparisons.end() ? wrong->name + ": " + wrong->detail : ""};
}

/// The fault or hang that ends `work`, if any.
std::optional<TrialResult> failure_in(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const NoWorker&) {
    throw;
  } catch (const DeviceHang& error) {
    return TrialResult{TrialStatus::Hang, error.what()};
  } catch (const DeviceError& error) {
    return TrialResult{TrialStatus::Fault, error.what()};
  }
}

}  // namespace

bool is_right(TrialStatus status) {
  return status == TrialStatus::Passed || status == TrialStatus::Partial || status == TrialStatus::Unchecked;
}

bool has_time(TrialStatus status) { return is_right(status) || status == TrialStatus::CutOff; }

std::optional<double> time_of(const SweepTrial& trial) {
  if (!has_time(trial.status)) return std::nullopt;
  return trial.time_us ? trial.time_us : trial.estimate_us;
}

std::vector<int> every_launch(const Program& program) {
  std::vector<int> launches(program.launches.size());
  std::iota(launches.begin(), launches.end(), 0);
  return launches;
}

std::vector<double> samples_of(const Measurement& measurement, const std::vector<int>& launches,
                               double copies) {
  std::vector<double> samples(measurement.samples_us.size());
  for (const int launch : launches) {
    for (std::size_t run = 0; run < samples.size(); ++run)
      samples[run] += measurement.launch_samples_us.at(launch).at(run) / copies;
  }
  return samples;
}

TrialRunner::TrialRunner(const TuneRequest& asked, TuningDevice& device, TrialLog& trials,
                         const Planned& start, OnTuneProgress on_progress, const std::stop_token& stop)
    : request(asked),
      info(device.device()),
      log(trials),
      device_(device),
      start_(start),
      on_progress_(std::move(on_progress)),
      on_interrupt_(stop, [this] { stop_.request_stop(); }) {
  if (!request.budget_seconds) return;
  constexpr double kLongestBudget = 1e9;  // nanoseconds must fit in 64 bits
  const std::chrono::duration<double> budget(std::min(*request.budget_seconds, kLongestBudget));
  timer_ = std::jthread([this, budget](const std::stop_token& ended) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, ended, budget, [] { return false; });
    stop_.request_stop();
  });
}

void TrialRunner::build(const std::vector<Planned>& programs) {
  if (must_stop()) throw Cancelled();
  if (!info.is_gpu) return;
  std::set<std::string_view> fresh;
  for (const Planned& planned : programs) {
    if (!planned.program) continue;
    for (const Launch& launch : planned.program->launches) {
      if (!source_of(launch).empty() && launch.facts.grid > 0 && build_of(launch) == nullptr)
        fresh.insert(source_of(launch));
    }
  }
  if (fresh.empty()) return;
  const std::vector<std::string> sources(fresh.begin(), fresh.end());
  std::vector<Build> builds;
  // A kernel that takes the worker with it stays unbuilt, and does so again when its own program is loaded.
  if (failure_in([&] { builds = device_.build(sources, stop_.get_token()); })) return;
  for (std::size_t i = 0; i < sources.size(); ++i) builds_[hash_of({sources[i]})] = std::move(builds.at(i));
}

const Build* TrialRunner::build_of(const Launch& launch) const {
  const auto found = builds_.find(hash_of({source_of(launch)}));
  return found != builds_.end() ? &found->second : nullptr;
}

std::int64_t TrialRunner::spill_bytes(const Program& program, const std::vector<int>& launches) const {
  std::int64_t most = 0;
  for (const int launch : launches) {
    if (const Build* build = build_of(program.launches[launch]))
      most = std::max(most, build->facts.spill_bytes);
  }
  return most;
}

std::optional<TrialResult> TrialRunner::why_not_time(const Program& program, const std::vector<int>& launches,
                                                     std::int64_t allowed_spill) const {
  for (const int launch : launches) {
    const Build* build = build_of(program.launches[launch]);
    if (build != nullptr && !build->error.empty())
      return TrialResult{TrialStatus::CompileError, build->error};
  }
  const std::int64_t spilled = spill_bytes(program, launches);
  if (spilled <= allowed_spill) return std::nullopt;
  return TrialResult{TrialStatus::Spilled,
                     fmt::format("it spills {} of registers a thread", format_bytes(spilled))};
}

RunRequest TrialRunner::run_request(const Planned& planned) const {
  return {.graph = request.graph,
          .program = planned.program,
          .cache = request.cache,
          .data = request.data,
          .data_name = request.data_name,
          .patience = request.data.empty() ? Patience::Short : Patience::Long};
}

TimingRequest TrialRunner::timing_request() const {
  return {
      .graph = request.graph, .cache = request.cache, .data = request.data, .data_name = request.data_name};
}

/// A candidate is at fault only if the starting schedule still runs. If not, the device is, and this throws.
void TrialRunner::require_working_device() {
  RunRequest check = run_request(start_);
  check.time = false;
  device_.run(check);
}

void TrialRunner::time_briefly(std::span<const BriefTiming> timings) {
  const auto pass_on = [&](const TrialResult& result) {
    timings.front().on_result(result);
    timings = timings.subspan(1);
    if (info.is_gpu) log.commit();
  };
  while (!info.is_gpu && !timings.empty()) pass_on({});
  log.commit();
  for (bool alone = false; !timings.empty();) {
    TimingRequest timing = timing_request();
    for (const BriefTiming& each : alone ? timings.first(1) : timings) {
      timing.programs.push_back(each.program);
      timing.thresholds.push_back(each.thresholds);
    }
    const std::optional<TrialResult> failure = failure_in([&] {
      device_.time(timing, [&](Timing each) { pass_on(result_of(std::move(each))); }, stop_.get_token());
    });
    // It may have been a later program that ran the GPU out of memory, so the suspect gets a run of its own.
    alone = failure && failure->status == TrialStatus::Fault && timing.programs.size() > 1;
    if (!failure || alone || timings.empty()) continue;
    require_working_device();
    pass_on(*failure);
  }
}

std::vector<TrialResult> TrialRunner::time_in_turns(const std::vector<Planned>& programs) {
  if (!info.is_gpu) return std::vector<TrialResult>(programs.size());
  TimingRequest timing = timing_request();
  for (const Planned& planned : programs) timing.programs.push_back(planned.program);
  std::vector<TrialResult> results;
  const auto keep = [&](Timing each) { results.push_back(result_of(std::move(each))); };
  if (failure_in([&] { device_.time(timing, keep, {}); })) return {};
  return std::ranges::all_of(results, has_time, &TrialResult::status) ? results : std::vector<TrialResult>{};
}

CheckedProgram TrialRunner::check(const Planned& planned, const Planned* rival) {
  CheckedProgram checked;
  const std::optional<TrialResult> failure = failure_in([&] { checked = check_or_throw(planned, rival); });
  if (!failure) return checked;
  require_working_device();
  return {planned, *failure};
}

CheckedProgram TrialRunner::check_or_throw(const Planned& planned, const Planned* rival) {
  RunRequest check = run_request(planned);
  if (rival != nullptr) check.baseline = rival->program;
  CheckedProgram checked{.planned = planned, .run = device_.run(check)};
  const RunResult& run = checked.run;
  checked.result = result_of(run);
  if (!is_right(checked.result.status)) return checked;
  checked.time_us = run.measurement ? run.measurement->time.median : estimate_us(*planned.program);
  if (rival == nullptr) return checked;
  checked.rival_us = run.baseline ? run.baseline->time.median : estimate_us(*rival->program);
  checked.beats_rival = run.verdict ? run.verdict == Verdict::Faster
                                    : checked.time_us < (1 - kEstimateResolution) * checked.rival_us;
  return checked;
}

void TrialRunner::record(const CheckedProgram& checked) {
  const Planned& planned = checked.planned;
  log.add(completed({.stage = "final", .name = "the whole graph", .schedule = planned.schedule},
                    planned.program.get(), checked.result));
  log.commit();
}

SweepTrial TrialRunner::completed(SweepTrial trial, const Program* program, const TrialResult& result,
                                  const std::vector<int>& launches, double copies) const {
  trial.status = result.status;
  trial.reason = result.reason;
  if (program == nullptr) return trial;
  if (launches.empty()) trial.peak_bytes = program->peak_bytes;
  double estimate = 0;
  for (const int index : launches.empty() ? every_launch(*program) : launches) {
    const Launch& launch = program->launches[index];
    estimate += launch.facts.estimate_us;
    trial.source_hash = hash_of({trial.source_hash, source_of(launch)});
    if (const Build* build = build_of(launch))
      trial.registers = std::max(trial.registers, build->facts.registers);
  }
  trial.estimate_us = estimate / copies;
  if (const std::optional<Measurement>& measured = result.measurement) {
    trial.samples_us = launches.empty() ? measured->samples_us : samples_of(*measured, launches, copies);
    trial.time_us = quartiles_of(trial.samples_us).median;
  }
  return trial;
}

void TrialRunner::show_progress(std::string_view stage) {
  if (!stage.empty()) progress.stage = stage;
  progress.sweep = log.id();
  progress.trials = log.trials();
  if (on_progress_) on_progress_(progress);
}

}  // namespace fusescope
