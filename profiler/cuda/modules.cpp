#include "profiler/cuda/modules.h"

#include <fmt/core.h>

#include <map>

#include "profiler/device/backend.h"
#include "profiler/support/hash.h"
#include "profiler/support/parallel.h"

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

std::vector<GpuKernel> KernelLoader::load(std::span<const Launch> launches) {
  std::vector<std::string> keys;
  std::map<std::string, std::shared_ptr<const Module>> known;
  std::vector<std::size_t> missing;
  for (const Launch& launch : launches) {
    const std::string& key =
        keys.emplace_back(launches_kernel(launch) ? hash_of({launch.kernel.source}) : "");
    if (key.empty() || known.contains(key)) continue;
    known[key] = modules_.find(key);
    if (!known[key]) missing.push_back(keys.size() - 1);
  }

  std::vector<Cubin> cubins(missing.size());
  parallel_for(missing.size(), [&](std::size_t i) {
    cubins[i] = compile_launch(launches[missing[i]], target_.architecture);
  });
  std::map<std::string, std::shared_ptr<const Module>> fresh;
  for (std::size_t i = 0; i < missing.size(); ++i) {
    const std::string& key = keys[missing[i]];
    fresh[key] = std::make_shared<const Module>(std::move(cubins[i]));
    modules_.add(key, fresh[key]);
  }

  std::vector<GpuKernel> kernels(launches.size());
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (keys[i].empty()) continue;
    const bool was_loaded = !fresh.contains(keys[i]);
    kernels[i] = kernel_of((was_loaded ? known : fresh)[keys[i]], launches[i], was_loaded);
  }
  return kernels;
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
