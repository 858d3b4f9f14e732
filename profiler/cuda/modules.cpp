#include "profiler/cuda/modules.h"

#include <fmt/core.h>

#include <chrono>
#include <map>

#include "engine/support/parallel.h"
#include "profiler/device/backend.h"
#include "profiler/support/hash.h"

namespace fusescope {
namespace {

/// What a kernel may use without asking.
constexpr std::int64_t kDefaultSharedBytes = 48 << 10;

Cubin compile_launch(const Launch& launch, int architecture) {
  try {
    return compile_kernel(launch.kernel.source, architecture);
  } catch (const DeviceError& error) {
    throw DeviceError(fmt::format("cannot compile kernel '{}': {}", launch.name, error.what()));
  }
}

KernelLoader::Compiled compile_all(const std::map<std::string, const Launch*>& launches, int architecture) {
  const auto start = std::chrono::steady_clock::now();
  KernelLoader::Compiled compiled;
  std::vector<std::pair<Cubin*, const Launch*>> jobs;
  jobs.reserve(launches.size());
  for (const auto& [key, launch] : launches) jobs.emplace_back(&compiled.cubins[key], launch);
  parallel_for(jobs.size(),
               [&](std::size_t i) { *jobs[i].first = compile_launch(*jobs[i].second, architecture); });
  compiled.milliseconds =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  return compiled;
}

GpuKernel kernel_of(std::shared_ptr<const Module> module, const Launch& launch, bool was_loaded) {
  GpuKernel kernel{.function = module->function(kKernelEntry), .facts = module->facts()};
  kernel.facts.cached |= was_loaded;
  kernel.module = std::move(module);
  if (launch.kernel.shared_bytes > kDefaultSharedBytes) {
    // Another launch of the same source may need more, so the limit only rises.
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel.function), "cudaFuncGetAttributes");
    const int bytes =
        std::max(attributes.maxDynamicSharedSizeBytes, static_cast<int>(launch.kernel.shared_bytes));
    check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
          fmt::format("giving kernel '{}' {} bytes of shared memory", launch.name, bytes));
  }
  return kernel;
}

}  // namespace

Module::Module(Cubin cubin) : cubin_(std::move(cubin)) {
  cudaLibrary_t raw = nullptr;
  check(cudaLibraryLoadData(&raw, cubin_.image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "cudaLibraryLoadData");
  library_.reset(raw);
}

cudaKernel_t Module::function(const char* name) const {
  cudaKernel_t function = nullptr;
  check(cudaLibraryGetKernel(&function, library_.get(), name), "cudaLibraryGetKernel");
  return function;
}

KernelLoader::Loading KernelLoader::start(std::span<const Launch> launches) {
  Loading loading{.kernels = std::vector<GpuKernel>(launches.size())};
  std::map<std::string, const Launch*> missing;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (!launches_kernel(launches[i])) continue;
    const std::string key = hash_of({launches[i].kernel.source});
    if (std::shared_ptr<const Module> module = modules_.find(key)) {
      loading.kernels[i] = kernel_of(std::move(module), launches[i], true);
    } else {
      missing.emplace(key, &launches[i]);
    }
  }
  if (!missing.empty())
    loading.rest = std::async(std::launch::async, compile_all, std::move(missing), target_.architecture);
  return loading;
}

double KernelLoader::finish(Loading& loading, std::span<const Launch> launches) {
  Compiled compiled = loading.rest.get();
  std::map<std::string, std::shared_ptr<const Module>> fresh;
  for (auto& [key, cubin] : compiled.cubins) {
    fresh[key] = std::make_shared<const Module>(std::move(cubin));
    modules_.add(key, fresh[key]);
  }
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (launches_kernel(launches[i]) && !loading.kernels[i].module)
      loading.kernels[i] = kernel_of(fresh.at(hash_of({launches[i].kernel.source})), launches[i], false);
  }
  return compiled.milliseconds;
}

std::vector<Build> KernelLoader::build(std::span<const std::string> sources) {
  std::vector<Build> builds(sources.size());
  std::vector<Cubin> cubins(sources.size());
  parallel_for(sources.size(), [&](std::size_t i) {
    try {
      cubins[i] = compile_kernel(sources[i], target_.architecture);
      builds[i] = {.facts = cubins[i].facts, .binary_hash = hash_of({cubins[i].image})};
    } catch (const DeviceError& error) {
      builds[i].error = error.what();
    }
  });
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const std::string key = hash_of({sources[i]});
    if (builds[i].error.empty() && !modules_.find(key))
      modules_.add(key, std::make_shared<const Module>(std::move(cubins[i])));
  }
  return builds;
}

}  // namespace fusescope
