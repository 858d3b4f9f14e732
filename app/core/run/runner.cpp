#include "app/core/run/runner.h"

#include "app/core/run/own_job.h"
#include "app/core/run/stored_best.h"
#include "engine/compile.h"
#include "profiler/diagnose/investigate.h"

namespace fusescope {
namespace {

double milliseconds_since(Job::Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Job::Clock::now() - start).count();
}

WorkerOptions worker_options(const OpenOptions& options) {
  return {.device = options.device.empty() ? "auto" : options.device,
          .ranks = options.ranks,
          .commands = options.workers};
}

/// What a GPU times in turns with the job's program. May be null.
std::shared_ptr<const Program> program_to_compare(const Job& job) {
  if (!job.own.empty()) return job.generated;
  return job.baseline && !job.baseline->failed() ? job.baseline->program : nullptr;
}

/// Estimates cannot stand in for a check, for results or for the user's kernel.
Patience patience_for(const Job& job) {
  if (!job.time || job.save || !job.own.empty()) return Patience::MustRun;
  return job.is_awaited ? Patience::Long : Patience::Short;
}

}  // namespace

Job job_for(const Job& base, Schedule schedule) {
  Job job{.schedule = std::move(schedule),
          .cache = base.cache,
          .is_awaited = base.is_awaited};  // first, so that its latency has the planning
  job.program = std::make_shared<const Program>(recompile(*base.program, job.schedule));
  return job;
}

Runner::Runner(const OpenOptions& options, std::string origin)
    : client_(worker_options(options)), origin_(std::move(origin)), store_path_(options.store) {}

Outcome Runner::run(const Document& document, const Job& job, const Client::Progress& progress,
                    const std::stop_token& stop) {
  const DeviceInfo info = client_.device(progress, stop);
  const bool is_own = !job.own.empty();
  const RunRequest request{.graph = document.graph,
                           .program = job.program,
                           .baseline = info.is_gpu ? program_to_compare(job) : nullptr,
                           .time = job.time,
                           .cache = job.cache,
                           .data = document.data,
                           .data_name = document.data_file,
                           .save = job.save,
                           .count = job.count,
                           .patience = patience_for(job)};
  Outcome outcome{
      .schedule = job.schedule, .program = job.program, .against = request.baseline, .own = job.own};
  const auto finish = [&](const RunResult* result, const std::string& error) {
    outcome.latency_ms = milliseconds_since(job.requested);
    if (!job.time || is_own) return;
    outcome.store_error = record({.origin = origin_,
                                  .graph_file = document.graph->file,
                                  .graph_hash = document.graph_hash,
                                  .graph_content = document.graph_content,
                                  .schedule = job.schedule,
                                  .program = *job.program,
                                  .device = info,
                                  .ranks = info.ranks,
                                  .cache = job.cache,
                                  .result = result,
                                  .error = error,
                                  .baseline = request.baseline ? &job.baseline->schedule : nullptr,
                                  .latency_ms = outcome.latency_ms});
  };
  if (is_own && info.is_gpu) build_own_kernels(job, client_, stop);
  try {
    outcome.result = client_.run(request, progress, stop);
  } catch (const NoWorker&) {
    throw;  // which is nothing to hold against the schedule
  } catch (const DeviceError& error) {
    if (is_own && !info.is_gpu) blame_own_kernels(job, error.what());
    finish(nullptr, error.what());
    throw;
  }
  finish(&outcome.result, {});
  if (!job.count) return outcome;
  // A remedy would replace the user's kernels, so none is tried for them.
  outcome.diagnoses = is_own ? diagnose(*job.program, info.target, outcome.result, info.clock_mhz)
                             : investigate(request, outcome.result, client_, progress, stop);
  return outcome;
}

std::string Runner::record(const Trial& trial) {
  try {
    if (!store_) store_.emplace(store_path(store_path_));
    store_->record(trial);
    return {};
  } catch (const UserError& error) {
    store_.reset();  // so that the next run finds a store that was repaired or moved away
    return fmt::format("the run was not recorded: {}; --store names another file", error.what());
  }
}

}  // namespace fusescope
