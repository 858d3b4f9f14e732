#pragma once

#include <future>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "profiler/cuda/nvrtc.h"
#include "profiler/cuda/status.h"
#include "profiler/support/recent.h"

namespace fusescope {

/// A CUBIN, loaded on the current GPU.
class Module {
 public:
  explicit Module(Cubin cubin);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  const KernelFacts& facts() const { return cubin_.facts; }
  /// The `extern "C" __global__` function of that name.
  cudaKernel_t function(const char* name) const;

 private:
  Cubin cubin_;  ///< The driver may read it as late as the first launch.
  Owned<cudaLibrary_t, cudaLibraryUnload> library_;
};

struct GpuKernel {
  std::shared_ptr<const Module> module;
  cudaKernel_t function = nullptr;
  KernelFacts facts;
};

/// Keeps generated kernels loaded, by their source.
class KernelLoader {
 public:
  explicit KernelLoader(const Target& target) : target_(target) {}

  struct Compiled {
    std::map<std::string, Cubin> cubins;  ///< By the source's hash.
    double milliseconds = 0;
  };

  /// A program's kernels: one for each launch, empty where there is none to launch or it is not ready.
  struct Loading {
    std::vector<GpuKernel> kernels;
    std::future<Compiled> rest;  ///< Not valid when all are ready.
  };

  /// Compiles those that are new in the background, in parallel. The launches must outlive the result. This
  /// and `finish` throw UserError for a launch that is past the GPU's limits.
  Loading start(std::span<const Launch> launches);
  /// Waits for them, and returns the milliseconds that they took.
  double finish(Loading& loading, std::span<const Launch> launches);
  /// Compiles in parallel, and keeps what compiled for `start`.
  std::vector<Build> build(std::span<const std::string> sources);

 private:
  const Target& target_;
  Recent<const Module> modules_{4096};
};

}  // namespace fusescope
