#pragma once

#include <span>
#include <string>
#include <vector>

#include "profiler/cuda/gpu_program.h"

namespace fusescope {

/// Answers Device::digests and Device::tally on the GPU, in one pass over the memory.
class Prober {
 public:
  static std::string source();

  /// `cubin` was compiled from `source()`.
  Prober(GpuContext& context, Cubin cubin);

  std::vector<Digest> digests(std::span<const ByteRange> ranges);
  std::vector<CellTally> tally(const CellGrid& grid);

 private:
  GpuContext& context_;
  Module module_;
  cudaKernel_t digest_;
  cudaKernel_t tally_;
};

}  // namespace fusescope
