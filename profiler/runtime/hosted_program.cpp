#include "profiler/runtime/hosted_program.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "engine/support/error.h"
#include "engine/support/numbers.h"
#include "profiler/results/device_error.h"
#include "profiler/runtime/emulator/runtime.h"

#ifdef FUSESCOPE_HAS_CUDA
#include "profiler/runtime/cuda/gpus.h"
#include "profiler/runtime/cuda/runtime.h"
#endif

namespace fusescope {

/// The runtimes of one device. Its calls, and those of its executables, need the lock.
class HostedDevice {
 public:
  virtual ~HostedDevice() = default;

  virtual std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }
  /// The first stream that is seen gets runtime 0, which is loaded ahead.
  virtual std::size_t runtime_of(StreamHandle stream) = 0;
  virtual void set_numerics(const Numerics& /*numerics*/) {}
  virtual std::unique_ptr<Executable> load(std::size_t runtime, const Graph& graph,
                                           const Program& program) = 0;

 private:
  std::mutex mutex_;
};

namespace {

class HostedEmulator final : public HostedDevice {
  std::size_t runtime_of(StreamHandle /*stream*/) override { return 0; }

  std::unique_ptr<Executable> load(std::size_t /*runtime*/, const Graph& graph,
                                   const Program& program) override {
    return std::make_unique<Executable>(runtime_, graph, program);
  }

  EmulatorRuntime runtime_;
};

#ifdef FUSESCOPE_HAS_CUDA
/// Streams may overlap, so each has a runtime with modules of its own. They share the libraries.
class HostedGpu final : public HostedDevice {
 public:
  explicit HostedGpu(int gpu) : gpu_(gpu) { runtimes_.emplace_back(describe_host_gpu(gpu).target); }

 private:
  std::unique_lock<std::mutex> lock() override {
    check(cudaSetDevice(gpu_), "cudaSetDevice");
    return HostedDevice::lock();
  }

  std::size_t runtime_of(StreamHandle stream) override {
    const std::size_t runtime = streams_.try_emplace(stream, streams_.size()).first->second;
    if (runtime == runtimes_.size()) runtimes_.emplace_back(runtimes_[0].target);
    return runtime;
  }

  void set_numerics(const Numerics& numerics) override {
    for (CudaRuntime& runtime : runtimes_) runtime.numerics = numerics;
  }

  std::unique_ptr<Executable> load(std::size_t runtime, const Graph& graph, const Program& program) override {
    runtimes_[runtime].blas = runtimes_[0].blas;
    runtimes_[runtime].dnn = runtimes_[0].dnn;
    return std::make_unique<Executable>(runtimes_[runtime], graph, program);
  }

  int gpu_;
  std::map<StreamHandle, std::size_t> streams_;
  std::deque<CudaRuntime> runtimes_;
};

HostedDevice* open_hosted_gpu(int gpu) { return new HostedGpu(gpu); }
#else
constexpr const char* kNoCuda = "Fusescope was built without a CUDA toolkit";

HostedDevice* open_hosted_gpu(int /*gpu*/) { throw DeviceError(kNoCuda); }
#endif

/// None is ever destroyed: when the process ends, CUDA may have gone first.
HostedDevice& hosted_device(std::optional<int> gpu) {
  static std::mutex mutex;
  static auto& devices = *new std::map<std::optional<int>, HostedDevice*>;
  const std::scoped_lock lock(mutex);
  HostedDevice*& device = devices[gpu];
  if (device == nullptr) device = gpu ? open_hosted_gpu(*gpu) : new HostedEmulator;
  return *device;
}

bool is_aligned(const std::byte* address) {
  return reinterpret_cast<std::uintptr_t>(address) % kAddressAlignment == 0;
}

}  // namespace

#ifdef FUSESCOPE_HAS_CUDA
HostGpu describe_host_gpu(std::optional<int> gpu) {
  constexpr double kCopyShare = 0.9;
  if (!gpu) return {.software = "emulator"};
  if (const std::string why = why_no_gpu(*gpu); !why.empty()) throw DeviceError(why);
  check(cudaSetDevice(*gpu), "cudaSetDevice");
  Target target = target_of(properties_of(*gpu));
  target.copy_bytes_per_us = kCopyShare * nominal_bytes_per_us(*gpu);
  return {target, driver_version() + ", " + nvrtc_version()};
}

std::int64_t free_bytes_on(int gpu) {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaSetDevice(gpu), "cudaSetDevice");
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return static_cast<std::int64_t>(free);
}
#else
HostGpu describe_host_gpu(std::optional<int> gpu) {
  if (gpu) throw DeviceError(kNoCuda);
  return {.software = "emulator"};
}

std::int64_t free_bytes_on(int /*gpu*/) { throw DeviceError(kNoCuda); }
#endif

HostedProgram::HostedProgram(std::optional<int> gpu, const Numerics& numerics, const Graph& graph,
                             const Program& program, const CallersInputs& inputs)
    : device_(hosted_device(gpu)),
      numerics_(numerics),
      graph_(graph),
      program_(program),
      addresses_{IdVector<BufferId, std::byte*>(program.buffers.size())} {
  std::unique_lock lock = device_.lock();
  device_.set_numerics(numerics);
  std::unique_ptr<Executable> loaded = device_.load(0, graph, program);
  for (int launch = 0; launch < std::ssize(program.launches); ++launch) {
    while (loaded->is_compiling(launch)) {  // other programs can run meanwhile
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      lock.lock();
    }
  }
  device_.set_numerics(numerics);
  kernels_ = loaded->finish_compiling();
  table_bytes_ = loaded->table_bytes();
  runs_ = cut_into_runs(program, inputs, [&](int launch) {
    return round_up(loaded->workspace_bytes(launch), kBufferAlignment);
  });
  executables_.push_back(std::move(loaded));
}

HostedProgram::~HostedProgram() {
  const std::unique_lock lock = device_.HostedDevice::lock();  // which leaves the current GPU alone
  executables_.clear();
}

std::int64_t HostedProgram::scratch_bytes(const LaunchRun& run) const {
  return run.arena_bytes + run.workspace_bytes + table_bytes_;
}

bool HostedProgram::enqueue(const LaunchRun& run, std::span<std::byte* const> memory, StreamHandle stream) {
  ensure(memory.size() == run.tensors.size() + 1, "a run of {} tensors was given {} addresses",
         run.tensors.size(), memory.size());
  if (!std::ranges::all_of(memory, is_aligned)) return false;
  const std::unique_lock lock = device_.lock();
  Executable& executable = executable_for(stream);
  std::byte* const scratch = memory.back();
  for (const auto& [buffer, position] : run.in_tensors) addresses_.buffers[buffer] = memory[position];
  for (const auto& [buffer, offset] : run.in_arena) addresses_.buffers[buffer] = scratch + offset;
  addresses_.workspace = scratch + run.arena_bytes;
  addresses_.tables = addresses_.workspace + run.workspace_bytes;
  executable.bind(run.first, run.end, addresses_, stream);
  executable.run(run.first, run.end, stream);
  return true;
}

Executable& HostedProgram::executable_for(StreamHandle stream) {
  const std::size_t runtime = device_.runtime_of(stream);
  if (runtime >= executables_.size()) executables_.resize(runtime + 1);
  if (!executables_[runtime]) {
    device_.set_numerics(numerics_);
    std::unique_ptr<Executable> loaded = device_.load(runtime, graph_, program_);
    loaded->finish_compiling();
    for (int launch = 0; launch < std::ssize(program_.launches); ++launch) {
      ensure(loaded->workspace_bytes(launch) <= executables_[0]->workspace_bytes(launch),
             "'{}' needs more workspace on a second stream", program_.launches[launch].name);
    }
    executables_[runtime] = std::move(loaded);
  }
  return *executables_[runtime];
}

}  // namespace fusescope
