#include "profiler/worker/session.h"

#include <algorithm>

#include "engine/support/error.h"
#include "profiler/check/check.h"
#include "profiler/check/summarise.h"
#include "profiler/emulator/emulator.h"
#include "profiler/measure/statistics.h"
#include "profiler/results/device_choice.h"
#include "profiler/support/hash.h"

#ifdef FUSESCOPE_HAS_CUDA
#include "profiler/cuda/gpu.h"
#include "profiler/runtime/cuda/gpus.h"
#endif

namespace fusescope {
namespace {

constexpr std::size_t kMostCachedChecks = 500'000;

#ifndef FUSESCOPE_HAS_CUDA
std::string why_no_gpu(int /*first_gpu*/) { return "Fusescope was built without a CUDA toolkit"; }
std::unique_ptr<Device> open_gpu(int first_gpu, Peers& /*peers*/) {
  throw DeviceError("no GPU can be used: " + why_no_gpu(first_gpu));
}
#endif

/// What `load` refused or failed with, or nothing.
std::string load_error(const std::function<void()>& load) {
  try {
    load();
    return {};
  } catch (const UserError& error) {
    return error.what();
  } catch (const DeviceError& error) {
    return error.what();
  }
}

}  // namespace

Session::Session(const protocol::OpenRequest& request, Connection& connection,
                 const protocol::BlobCache& blobs)
    : connection_(connection), blobs_(blobs) {
  connection.join_pool(request);
  const DeviceChoice choice = parse_device_choice(request.device);
  const std::string why_emulated =
      choice.kind == DeviceChoice::Kind::Auto ? why_no_gpu(choice.first_gpu) : "";
  const bool emulate = choice.kind == DeviceChoice::Kind::Emulator || !why_emulated.empty();
  device_ = emulate ? open_emulator(connection) : open_gpu(choice.first_gpu, connection);
  info_ = device_->info();
  info_.why_no_gpu = why_emulated;
  free_bytes_ = device_->free_bytes();
}

RunResult Session::run(const protocol::Job& job) {
  StageClock clock;
  prepare_graph(job.graph);
  const Program program = blobs_.program(job.program);
  std::vector<const Program*> programs{&program};
  Program baseline;
  if (job.baseline && job.time && info_.is_gpu) {
    baseline = blobs_.program(*job.baseline);
    programs.push_back(&baseline);
  }
  prepare_inputs(job.seed, job.data, job.data_name, true);
  clock.lap("inputs");
  RunResult result = run_programs(job, programs, clock);
  device_->trim();
  clock.lap("release");
  clock.log();
  return result;
}

std::vector<Build> Session::build(std::vector<std::string> sources) {
  for (std::string& each : sources) each = blobs_.at(each);
  connection_.checkpoint();
  return device_->build(sources);
}

void Session::time(const protocol::TimingJob& job) {
  if (!info_.is_gpu) throw UserError("the emulator gives no times");
  prepare_graph(job.graph);
  prepare_inputs(0, job.data, job.data_name, false);
  std::vector<Program> programs;
  std::vector<const Program*> pointers;
  for (const std::string& name : job.programs) programs.push_back(blobs_.program(name));
  for (const Program& program : programs) pointers.push_back(&program);
  make_room_for(pointers);
  const Storage& storage = storage_for(pointers);

  std::vector<Timing> timings(programs.size());
  std::vector<std::unique_ptr<LoadedProgram>> loaded;
  for (std::size_t i = 0; i < programs.size(); ++i) {
    timings[i].error = load_error([&] {
      auto next = std::make_unique<LoadedProgram>(*device_, graph_, programs[i], storage);
      next->executable().finish_compiling();
      loaded.push_back(std::move(next));
    });
  }

  std::unique_ptr<Recorder> recorder;
  std::vector<Measurement> in_turns;
  if (!loaded.empty()) {
    inputs_->write_all(*loaded[0]);
    recorder = device_->recorder({loaded, *inputs_, job.cache, checkpoint_});
    if (job.thresholds.empty()) in_turns = measure(*recorder, connection_);
  }
  int next = 0;
  for (std::size_t i = 0; i < timings.size(); ++i) {
    if (timings[i].error.empty()) {
      timings[i] = job.thresholds.empty()
                       ? Timing{in_turns[next]}
                       : measure_briefly(*recorder, next, job.thresholds.at(i), connection_);
      ++next;
    }
    connection_.send(protocol::Kind::Result, protocol::encode(timings[i]));
  }
}

void Session::begin(std::string_view stage) {
  connection_.checkpoint();
  connection_.send(protocol::Kind::Progress, stage);
}

void Session::prepare_graph(const std::string& name) {
  if (name == graph_hash_) return;
  storage_.reset();
  graph_ = blobs_.graph(name);
  graph_hash_ = name;
}

void Session::prepare_inputs(std::uint64_t seed, const std::string& data, const std::string& data_name,
                             bool announce) {
  std::string hash = hash_of({graph_hash_, std::to_string(seed), data, data_name});
  if (inputs_ && hash == inputs_hash_) return;
  if (announce) begin("making inputs");
  inputs_.reset();
  storage_.reset();  // there may be no room for both
  check_cache_ = {};
  inputs_ = std::make_unique<Inputs>(*device_, graph_, seed, blobs_.at(data), data_name);
  inputs_hash_ = std::move(hash);
}

/// How the first program's check can use what the largest leaves.
CheckMemory Session::make_room_for(std::span<const Program* const> programs) {
  if (programs.empty()) return {};
  const Program& largest = *std::ranges::max(programs, {}, &Program::total_peak_bytes);
  DeviceInfo left = info_;
  left.memory_bytes =
      std::max<std::int64_t>(free_bytes_ - largest.total_peak_bytes + programs[0]->total_peak_bytes, 1);
  const CheckMemory memory = check_memory(graph_, *programs[0], left);
  if (!memory.keeps_copies) inputs_->leave_device();
  return memory;
}

const Storage& Session::storage_for(std::span<const Program* const> programs) {
  // The emulator's guard pages must be just where this program's memory ends.
  if (!storage_ || !info_.is_gpu) return storage_.emplace(*device_, programs);
  storage_->grow(*device_, programs);
  return *storage_;
}

/// The first program is the one to check and report on; a second is its baseline.
RunResult Session::run_programs(const protocol::Job& job, std::span<const Program* const> programs,
                                StageClock& clock) {
  RunResult result;
  const CheckMemory memory = make_room_for(programs);
  const Storage& storage = storage_for(programs);
  clock.lap("memory");

  begin("compiling");
  std::vector<std::unique_ptr<LoadedProgram>> loaded;
  for (const Program* program : programs)
    loaded.push_back(std::make_unique<LoadedProgram>(*device_, graph_, *program, storage));
  const double load_ms = clock.lap("load");

  // On a GPU, the check goes as far as it can while new kernels are still compiling.
  begin("checking");
  if (check_cache_.size() > kMostCachedChecks) check_cache_ = {};
  const CheckOptions options{.save = job.save && connection_.rank() == 0,
                             .before_launch = checkpoint_,
                             .cache = &check_cache_,
                             .budget = stress_budget(memory, info_, job.time || job.is_brief),
                             .memory = memory};
  CheckResult checked = check_program(*loaded[0], *inputs_, options);
  result.check = std::move(checked.report);
  result.saved = std::move(checked.saved);
  if (connection_.rank() == 0) result.inspected = summarise_inspected(*loaded[0]);
  result.compile_ms = load_ms;
  for (const auto& program : loaded) {
    for (const auto& [facts, background_ms] : program->executable().finish_compiling()) {
      result.compile_ms = std::max(result.compile_ms, background_ms);
      if (program == loaded[0]) result.kernels.push_back(facts);
    }
  }
  clock.lap("check");
  clock.note("compile", result.compile_ms);

  // A wrong program's time means nothing, and the ranks must all time or all not.
  const std::vector<std::string> failed =
      connection_.exchange(result.check.status == CheckStatus::Failed ? "failed" : "");
  if (job.time && std::ranges::count(failed, "failed") == 0) time_programs(job, loaded, result, clock);
  return result;
}

void Session::time_programs(const protocol::Job& job, std::span<const std::unique_ptr<LoadedProgram>> loaded,
                            RunResult& result, StageClock& clock) {
  const std::unique_ptr<Recorder> recorder = device_->recorder({loaded, *inputs_, job.cache, checkpoint_});
  if (!recorder) return;
  clock.lap("timer");

  begin("timing");
  const std::vector<Measurement> measurements = measure(*recorder, connection_);
  result.measurement = measurements[0];
  if (measurements.size() > 1) {
    result.baseline = measurements[1];
    result.verdict = compare_paired(measurements[0].samples_us, measurements[1].samples_us);
  }
  clock.lap("timing");
  if (!job.count) return;

  begin("counting");
  result.counters = count_on_first_rank(*recorder, connection_, checkpoint_);
  clock.lap("counting");
}

}  // namespace fusescope
