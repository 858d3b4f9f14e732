#pragma once

#include <memory>
#include <span>
#include <vector>

#include "profiler/runtime/common/kernel_launch.h"
#include "profiler/runtime/common/numerics.h"
#include "profiler/runtime/cuda/collectives.h"
#include "profiler/runtime/cuda/modules.h"

struct cublasLtContext;

namespace fusescope {

class DnnPlans;

/// What the executables on one GPU share. That GPU must be the current one.
struct CudaRuntime {
  Target target;
  Stream overlap_stream = make_stream();  ///< For collectives that run beside other launches.
  ModuleCache modules{4096};
  std::unique_ptr<Communicator> communicator = std::make_unique<Communicator>();
  std::shared_ptr<cublasLtContext> blas;  ///< Started for the first matmul.
  std::shared_ptr<DnnPlans> dnn;          ///< Started for the first call of cuDNN.
  Numerics numerics;                      ///< For the calls that are loaded from now on.
};

/// Compiles those that are new in the background, in parallel.
std::vector<std::unique_ptr<LoadedLaunch>> load_kernels(CudaRuntime& runtime,
                                                        std::span<const KernelLaunch> kernels);
TableWriter table_writer(CudaRuntime& runtime);
/// Compiles in parallel, and keeps what compiled for `load_kernels`.
std::vector<Build> build_kernels(CudaRuntime& runtime, std::span<const std::string> sources);

}  // namespace fusescope
