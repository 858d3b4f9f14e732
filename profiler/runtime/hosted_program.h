#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/memory/runs.h"
#include "profiler/runtime/common/numerics.h"
#include "profiler/runtime/executable.h"

// Programs in another program's process, such as PyTorch's. All here is thread-safe and throws DeviceError. A
// `gpu` that is empty stands for the emulator, and any other becomes the thread's current one.
namespace fusescope {

struct HostGpu {
  Target target;
  std::string software;  ///< The versions of the driver and the compiler.
};

/// The copy rate is a share of the nominal one, so that a plan is the same in every process.
HostGpu describe_host_gpu(std::optional<int> gpu);
std::int64_t free_bytes_on(int gpu);

class HostedDevice;

class HostedProgram {
 public:
  /// Waits for its kernels. The graph and the program must outlive it.
  HostedProgram(std::optional<int> gpu, const Numerics& numerics, const Graph& graph, const Program& program,
                const CallersInputs& inputs);
  ~HostedProgram();
  HostedProgram(const HostedProgram&) = delete;
  HostedProgram& operator=(const HostedProgram&) = delete;

  const std::vector<CompiledKernel>& kernels() const { return kernels_; }
  const std::vector<LaunchRun>& runs() const { return runs_; }
  /// For its arena, workspace and tables. It can be freed as soon as the run is enqueued.
  std::int64_t scratch_bytes(const LaunchRun& run) const;

  /// `memory` has the run's tensors, and then its scratch. If one is misaligned, this does nothing and
  /// returns false.
  bool enqueue(const LaunchRun& run, std::span<std::byte* const> memory, StreamHandle stream);

 private:
  Executable& executable_for(StreamHandle stream);

  HostedDevice& device_;
  Numerics numerics_;
  const Graph& graph_;
  const Program& program_;
  std::vector<std::unique_ptr<Executable>> executables_;  ///< For each of the device's runtimes, or null.
  std::vector<CompiledKernel> kernels_;
  std::vector<LaunchRun> runs_;
  std::int64_t table_bytes_ = 0;
  Addresses addresses_;
};

}  // namespace fusescope
