#pragma once

#include <memory>

#include "profiler/cuda/gpu_program.h"
#include "profiler/cuda/stopwatch.h"

namespace fusescope {

/// Puts a GPU in the state that a timed run starts from.
class Bench {
 public:
  explicit Bench(GpuContext& context);

  /// Leaves L2 full of clean lines of no use. Writing instead would charge their write-back to the run.
  void evict_l2();
  /// Keeps the stream busy while the host queues `launches` launches, so that they then run back to back.
  void hold(std::size_t launches);
  /// Makes the stream wait for the other ranks', or a collective's time would include a late start.
  void align_ranks();

  /// CUPTI's when it can be had and $FUSESCOPE_TIMER is not "events".
  std::unique_ptr<Stopwatch> stopwatch();

 private:
  GpuContext& context_;
  Module module_;
  cudaKernel_t read_all_;
  cudaKernel_t wait_ns_;
  std::int64_t ballast_bytes_;
  DeviceMemory ballast_;
};

/// The programs in `setup` are GpuPrograms of `context`.
std::unique_ptr<Recorder> make_gpu_recorder(GpuContext& context, Bench& bench, TimingSetup setup);

}  // namespace fusescope
