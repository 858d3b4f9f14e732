#include <cuda_profiler_api.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/support/error.h"
#include "profiler/cuda/counter_session.h"
#include "profiler/cuda/timing_harness.h"
#include "profiler/data/inputs.h"
#include "profiler/measure/traces.h"
#include "profiler/support/process.h"

namespace fusescope {
namespace {

class GpuRecorder final : public Recorder {
 public:
  GpuRecorder(GpuContext& context, TimingHarness& harness, TimingSetup setup)
      : device_(context.device),
        runtime_(context.runtime),
        stream_(context.stream.get()),
        harness_(harness),
        setup_(std::move(setup)),
        last_run_(setup_.programs.front().get()) {
    if (!environment("FUSESCOPE_PROFILE").empty()) run_for_profiler(program(0));
    stopwatch_ = harness.stopwatch();
  }

  std::string method() const override { return stopwatch_->method(); }
  CacheMode cache() const override { return setup_.cache; }

  std::vector<std::size_t> launch_counts() const override {
    std::vector<std::size_t> counts;
    counts.reserve(setup_.programs.size());
    for (const auto& loaded : setup_.programs) counts.push_back(loaded->launch_count());
    return counts;
  }

  Batch record(std::span<const int> programs) override {
    const auto start = std::chrono::steady_clock::now();
    std::vector<Trace> runs =
        complete_runs(programs, device_.peers(), std::bind_front(&GpuRecorder::try_runs, this));
    const std::chrono::duration<double, std::micro> wall = std::chrono::steady_clock::now() - start;
    return {.runs = std::move(runs), .wall_us = wall.count()};
  }

  CounterReport count(const std::function<void()>& before_run) override {
    if (!why_no_cupti().empty()) return {.why_none = why_no_cupti()};
    stopwatch_.reset();  // CUPTI cannot trace and count at once
    CounterReport report;
    try {
      report.launches = count_launches(program(0), before_run);
    } catch (const CuptiError& error) {
      report.why_none = explain_refusal(error);
    } catch (const DeviceError& error) {
      finish(stream_, "a counted run");  // throws again if it was the GPU that failed
      report.why_none = error.what();
    }
    stopwatch_ = harness_.stopwatch();
    return report;
  }

 private:
  LoadedProgram& program(int index) const { return *setup_.programs[index]; }

  std::vector<std::optional<Trace>> try_runs(std::span<const int> programs) {
    for (const int index : programs) run_timed(program(index));
    finish(stream_, "a timed run");
    std::vector<std::optional<Trace>> runs = stopwatch_->take_runs();
    for (std::size_t i = 0; i < programs.size(); ++i) {
      std::optional<Trace>& run = runs[i];
      const Program& timed = program(programs[i]).program();
      if (run && !is_complete(timed, *run)) run.reset();
      if (!run) continue;
      for (Interval& interval : *run) interval.stream = timed.launches[interval.launch].joins_before ? 1 : 0;
    }
    return runs;
  }

  void reset_for(LoadedProgram& next) {
    setup_.inputs.restore(*last_run_);
    last_run_ = &next;
    if (setup_.cache == CacheMode::Cold) harness_.evict_l2();
  }

  /// Returns while the run is still on the GPU, so that the next one is queued meanwhile.
  void run_timed(LoadedProgram& next) {
    setup_.before_run();
    const WatchdogScope watchdog("a timed run");
    const int launches = next.launch_count();
    reset_for(next);
    harness_.hold(launches);
    harness_.align_ranks();
    for (int launch = 0; launch < launches; ++launch) {
      cudaStream_t stream = next.executable().prepare(launch, stream_);
      if (seed_if_not_run(next, launch)) continue;
      stopwatch_->begin(launch, stream);
      next.executable().enqueue(launch, stream, launch > 0);
      stopwatch_->end(stream);
    }
    next.join(launches);
    harness_.release();
    check(cudaEventSynchronize(last_end_.get()), "a timed run");
    check(cudaEventRecord(last_end_.get(), stream_), "cudaEventRecord");
    stopwatch_->end_run();
  }

  /// One run between cudaProfilerStart and cudaProfilerStop, with none of its preparations.
  void run_for_profiler(LoadedProgram& next) {
    const int launches = next.launch_count();
    reset_for(next);
    for (int launch = 0; launch < launches; ++launch) {
      if (seed_if_not_run(next, launch)) continue;
      finish(stream_, "a profiled run");
      check(cudaProfilerStart(), "cudaProfilerStart");
      next.run(launch);
      check(cudaProfilerStop(), "cudaProfilerStop");
    }
    next.join(launches);
  }

  static bool is_counted(const Launch& launch) {
    return launch.facts.grid > 0 || launch.facts.is_library_kernel();
  }

  std::vector<std::optional<Counters>> count_launches(LoadedProgram& next,
                                                      const std::function<void()>& before_run) {
    const std::vector<Launch>& launches = next.program().launches;
    const std::vector<Counters> counted =
        count_in_passes(std::ranges::count_if(launches, is_counted), [&](const CountRange& range) {
          before_run();
          run_counted(next, range);
        });
    std::vector<std::optional<Counters>> counters(launches.size());
    for (std::size_t i = 0, used = 0; i < launches.size(); ++i) {
      if (is_counted(launches[i])) counters[i] = counted.at(used++);
    }
    return counters;
  }

  /// It starts as a timed run does. The other ranks take no part, so a collective is done as by a lone rank.
  void run_counted(LoadedProgram& next, const CountRange& range) {
    reset_for(next);
    const std::vector<Launch>& launches = next.program().launches;
    for (int index = 0; index < std::ssize(launches); ++index) {
      if (seed_if_not_run(next, index)) continue;
      if (launches[index].facts.communicates) run_as_lone_rank(next, index);
      finish(stream_, "a counted run");
      if (is_counted(launches[index])) range([&] { next.run(index); });
    }
  }

  void run_as_lone_rank(LoadedProgram& next, int launch) {
    std::unique_ptr<Communicator> ranks =
        std::exchange(runtime_.communicator, std::make_unique<Communicator>());
    try {
      next.executable().run(launch, launch + 1, stream_);
    } catch (...) {
      runtime_.communicator = std::move(ranks);
      throw;
    }
    runtime_.communicator = std::move(ranks);
    next.join(next.launch_count());  // or its copies would be counted with the launches that it overlaps
  }

  /// An opaque launch is not timed, but what it leaves behind may be used as indices, so it cannot be
  /// skipped.
  bool seed_if_not_run(LoadedProgram& next, int launch) const {
    if (next.program().launches[launch].facts.runs) return false;
    next.join(launch);
    setup_.inputs.fill_opaque(next, launch);
    return true;
  }

  /// A lost record would pass for a faster program.
  static bool is_complete(const Program& timed, const Trace& trace) {
    std::vector<bool> seen(timed.launches.size());
    for (const Interval& interval : trace) seen[interval.launch] = true;
    const auto has_elements = [&](BufferId id) { return element_count(timed.buffers[id].type) > 0; };
    for (std::size_t i = 0; i < seen.size(); ++i) {
      const Launch& launch = timed.launches[i];
      const bool has_work = launch.facts.is_library_kernel()
                                ? std::ranges::any_of(launch.writes, has_elements)
                                : launch.facts.grid > 0;
      if (has_work && !seen[i]) return false;
    }
    return true;
  }

  Device& device_;
  CudaRuntime& runtime_;
  cudaStream_t stream_;
  TimingHarness& harness_;
  TimingSetup setup_;
  const LoadedProgram* last_run_;
  std::unique_ptr<Stopwatch> stopwatch_;
  Event last_end_ = make_event(cudaEventDisableTiming);
};

}  // namespace

std::unique_ptr<Recorder> make_gpu_recorder(GpuContext& context, TimingHarness& harness,
                                            const TimingSetup& setup) {
  return std::make_unique<GpuRecorder>(context, harness, setup);
}

}  // namespace fusescope
