#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "profiler/cuda/status.h"

namespace fusescope {

/// The functions of one source, loaded on the current GPU.
class CudaModule {
 public:
  explicit CudaModule(std::string cubin);

  /// The `extern "C" __global__` function of that name. Throws DeviceError when there is none.
  cudaKernel_t function(const char* name) const;

 private:
  std::string cubin_;  ///< The driver may read it as late as the first launch.
  Owned<cudaLibrary_t, cudaLibraryUnload> library_;
};

/// Compiles `source` as it stands (no prelude, no headers, IEEE division) for the current GPU, or finds it in
/// the disk cache, and loads it. Thread-safe. Throws DeviceError with the compiler's log.
std::shared_ptr<const CudaModule> load_module(const std::string& source);

/// Queues a kernel. `arguments` points to each parameter's value. Throws DeviceError.
void launch_kernel(cudaKernel_t function, std::int64_t grid, int block, std::int64_t shared_bytes,
                   void** arguments, cudaStream_t stream);

}  // namespace fusescope
