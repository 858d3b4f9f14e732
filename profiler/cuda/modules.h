#pragma once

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

  /// One for each launch, empty where there is no kernel to launch. Those that are new are compiled in
  /// parallel.
  std::vector<GpuKernel> load(std::span<const Launch> launches);
  /// Compiles in parallel, and keeps what compiled for `load`.
  std::vector<Build> build(std::span<const std::string> sources);

 private:
  const Target& target_;
  Recent<const Module> modules_{4096};
};

}  // namespace fusescope
