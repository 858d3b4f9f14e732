#pragma once

#include <boost/compute/detail/lru_cache.hpp>
#include <future>
#include <map>
#include <memory>
#include <string>

#include "profiler/runtime/cuda/nvrtc.h"
#include "profiler/runtime/cuda/status.h"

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

/// Kernels that were compiled together.
struct NewCubins {
  std::map<std::string, Cubin> cubins;
  double milliseconds = 0;
};

/// Generated kernels, by the hash of their source.
struct ModuleCache {
  explicit ModuleCache(std::size_t capacity) : loaded(capacity) {}

  boost::compute::detail::lru_cache<std::string, std::shared_ptr<const Module>> loaded;
  /// Each call loads its own kernels, and this lets equal layers wait for one compilation.
  std::map<std::string, std::weak_ptr<const std::shared_future<NewCubins>>> compiling;
};

}  // namespace fusescope
