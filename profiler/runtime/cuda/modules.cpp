#include "profiler/runtime/cuda/modules.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <map>
#include <semaphore>

#include "engine/support/error.h"
#include "engine/support/numbers.h"
#include "engine/support/parallel.h"
#include "profiler/runtime/cuda/runtime.h"
#include "profiler/support/hash.h"

namespace fusescope {
namespace {

/// What a kernel may use without asking, static and dynamic together.
constexpr std::int64_t kDefaultSharedBytes = 48 << 10;

using PendingCubins = std::shared_ptr<const std::shared_future<NewCubins>>;

/// A copy, since its compilation may outlive the launch that asked for it.
struct NamedSource {
  std::string name;
  std::string source;
};

Cubin compile_launch(const NamedSource& kernel, int architecture) {
  // A model may have a hundred calls that each start their own compilation.
  static std::counting_semaphore<> processors(static_cast<std::ptrdiff_t>(processor_count()));
  processors.acquire();
  const std::shared_ptr<void> release(nullptr, [](void*) { processors.release(); });
  try {
    return compile_kernel(kernel.source, architecture);
  } catch (const DeviceError& error) {
    throw DeviceError(fmt::format("cannot compile kernel '{}': {}", kernel.name, error.what()));
  }
}

NewCubins compile_all(const std::map<std::string, NamedSource>& kernels, int architecture) {
  const auto start = std::chrono::steady_clock::now();
  NewCubins compiled;
  std::vector<std::pair<Cubin*, const NamedSource*>> jobs;
  jobs.reserve(kernels.size());
  for (const auto& [key, kernel] : kernels) jobs.emplace_back(&compiled.cubins[key], &kernel);
  parallel_for(jobs.size(),
               [&](std::size_t i) { *jobs[i].first = compile_launch(*jobs[i].second, architecture); });
  compiled.milliseconds =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  return compiled;
}

/// Checks the launch against what only the compiled kernel can tell, and grants it its shared memory.
void fit_to_launch(cudaKernel_t function, const KernelLaunch& kernel, const Target& target) {
  const KernelCall& call = kernel.call;
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, function), "cudaFuncGetAttributes");
  const auto static_bytes = static_cast<std::int64_t>(attributes.sharedSizeBytes);
  kernel.require_launchable(target, static_bytes);
  if (call.block > attributes.maxThreadsPerBlock) {
    throw UserError(
        fmt::format("kernel '{}' cannot be launched with {} threads a block: its __launch_bounds__ and its "
                    "{} registers allow {}",
                    kernel.launch.name, call.block, attributes.numRegs, attributes.maxThreadsPerBlock));
  }
  if (call.l1_for_blocks > 0) {
    constexpr std::int64_t kReservedBytes = 1024;  // by the driver, for each block
    constexpr std::int64_t kLeastPercent = 10;     // so that neighbours with small needs have the same split
    const std::int64_t percent =
        ceil_div(100 * call.l1_for_blocks * (static_bytes + call.shared_bytes + kReservedBytes),
                 target.shared_bytes_per_block);
    check(cudaFuncSetAttribute(function, cudaFuncAttributePreferredSharedMemoryCarveout,
                               static_cast<int>(std::clamp<std::int64_t>(percent, kLeastPercent, 100))),
          "cudaFuncSetAttribute");
  }
  if (static_bytes + call.shared_bytes <= kDefaultSharedBytes) return;
  // Another launch of the same source may need more, so the limit only rises.
  const int bytes = std::max(attributes.maxDynamicSharedSizeBytes, static_cast<int>(call.shared_bytes));
  check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        fmt::format("giving kernel '{}' {} bytes of shared memory", kernel.launch.name, bytes));
}

class CudaKernel final : public LoadedLaunch {
 public:
  /// `module` is null when its source is among those that `pending` compiles.
  CudaKernel(CudaRuntime& runtime, const KernelLaunch& kernel, std::shared_ptr<const Module> module,
             PendingCubins pending)
      : runtime_(runtime), kernel_(kernel), pending_(std::move(pending)) {
    if (!module) return;
    use(std::move(module));
    compiled_.facts.cached = true;
  }

  bool is_compiling() const override {
    return !module_ && pending_->wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  }

  CompiledKernel finish_compiling() override {
    if (module_) return compiled_;
    const NewCubins& fresh = pending_->get();
    const std::string key = hash_of({kernel_.call.source});
    std::shared_ptr<const Module> module = runtime_.modules.loaded.get(key).value_or(nullptr);
    if (!module) {
      module = std::make_shared<const Module>(fresh.cubins.at(key));
      runtime_.modules.loaded.insert(key, module);
    }
    use(std::move(module));
    compiled_.background_ms = fresh.milliseconds;
    return compiled_;
  }

  std::int64_t claim_table(std::int64_t offset) override {
    kernel_.table_offset = offset;
    return table_bytes(kernel_.launch.work);
  }
  std::vector<std::int64_t> table(const Addresses& addresses) const override {
    return kernel_.table(addresses);
  }

  void bind(const Addresses& addresses) override {
    parameters_ = kernel_.parameters(addresses);
    parameter_addresses_.clear();
    for (void*& parameter : parameters_) parameter_addresses_.push_back(static_cast<void*>(&parameter));
  }

  void enqueue(cudaStream_t stream) override { launch(stream, false); }
  void enqueue_next(cudaStream_t stream) override { launch(stream, kernel_.call.starts_early); }

 private:
  void launch(cudaStream_t stream, bool starts_early) {
    if (!module_) finish_compiling();
    const KernelCall& call = kernel_.call;
    cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{.gridDim = dim3(call.grid),
                                    .blockDim = dim3(call.block),
                                    .dynamicSmemBytes = static_cast<std::size_t>(call.shared_bytes),
                                    .stream = stream,
                                    .attrs = &early,
                                    .numAttrs = starts_early ? 1U : 0U};
    const cudaError_t status = cudaLaunchKernelExC(&config, function_, parameter_addresses_.data());
    if (status != cudaSuccess) check(status, fmt::format("launching kernel '{}'", kernel_.launch.name));
  }

  void use(std::shared_ptr<const Module> module) {
    function_ = module->function(kKernelEntry);
    fit_to_launch(function_, kernel_, runtime_.target);
    compiled_.facts = module->facts();
    module_ = std::move(module);
  }

  CudaRuntime& runtime_;
  KernelLaunch kernel_;
  PendingCubins pending_;
  std::shared_ptr<const Module> module_;  ///< Null until it can be launched.
  cudaKernel_t function_ = nullptr;
  CompiledKernel compiled_;
  std::vector<void*> parameters_;
  std::vector<void*> parameter_addresses_;
};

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

std::vector<std::unique_ptr<LoadedLaunch>> load_kernels(CudaRuntime& runtime,
                                                        std::span<const KernelLaunch> kernels) {
  ModuleCache& cache = runtime.modules;
  std::erase_if(cache.compiling, [](const auto& entry) { return entry.second.expired(); });
  const auto fresh = std::make_shared<std::shared_future<NewCubins>>();
  std::map<std::string, NamedSource> missing;
  std::vector<std::unique_ptr<LoadedLaunch>> loaded;
  for (const KernelLaunch& kernel : kernels) {
    kernel.require_launchable(runtime.target);
    const std::string key = hash_of({kernel.call.source});
    const std::shared_ptr<const Module> module = cache.loaded.get(key).value_or(nullptr);
    if (!module && cache.compiling.try_emplace(key, fresh).second)
      missing[key] = {kernel.launch.name, kernel.call.source};
    loaded.push_back(std::make_unique<CudaKernel>(runtime, kernel, module,
                                                  module ? nullptr : cache.compiling[key].lock()));
  }
  if (!missing.empty())
    *fresh = std::async(std::launch::async, compile_all, std::move(missing), runtime.target.architecture);
  return loaded;
}

std::vector<Build> build_kernels(CudaRuntime& runtime, std::span<const std::string> sources) {
  std::vector<Build> builds(sources.size());
  std::vector<Cubin> cubins(sources.size());
  parallel_for(sources.size(), [&](std::size_t i) {
    try {
      cubins[i] = compile_kernel(sources[i], runtime.target.architecture);
      builds[i] = {.facts = cubins[i].facts, .binary_hash = hash_of({cubins[i].image})};
    } catch (const DeviceError& error) {
      builds[i].error = error.what();
    }
  });
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const std::string key = hash_of({sources[i]});
    if (builds[i].error.empty() && !runtime.modules.loaded.get(key))
      runtime.modules.loaded.insert(key, std::make_shared<const Module>(std::move(cubins[i])));
  }
  return builds;
}

}  // namespace fusescope
