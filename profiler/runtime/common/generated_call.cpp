#include "profiler/runtime/common/generated_call.h"

#include <algorithm>

namespace fusescope {
namespace {

/// Its kernels see a launch of their own, whose buffers are the call's tensors and then the workspace.
class GeneratedCall final : public LoadedLaunch {
 public:
  GeneratedCall(const Launch& launch, std::span<TensorRef* const> tensors, CallKernels kernels,
                const KernelLoader& load)
      : launch_{.name = launch.name, .facts = launch.facts}, kernels_(std::move(kernels)) {
    for (const TensorRef* tensor : tensors) tensors_.push_back(*tensor);
    for (std::size_t i = 0; i <= tensors.size(); ++i) launch_.arguments.push_back(static_cast<BufferId>(i));
    std::vector<KernelLaunch> launches;
    for (const KernelCall& kernel : kernels_.kernels) {
      if (kernel.grid > 0) launches.push_back({launch_, kernel});
    }
    loaded_ = load(launches);
  }

  std::int64_t workspace_bytes() const override { return kernels_.workspace_bytes; }

  bool is_compiling() const override { return std::ranges::any_of(loaded_, &LoadedLaunch::is_compiling); }

  CompiledKernel finish_compiling() override {
    CompiledKernel all{{.cached = true}};
    for (const auto& kernel : loaded_) {
      const auto [facts, background_ms] = kernel->finish_compiling();
      all.facts.registers = std::max(all.facts.registers, facts.registers);
      all.facts.spill_bytes = std::max(all.facts.spill_bytes, facts.spill_bytes);
      all.facts.cached &= facts.cached;
      all.background_ms = std::max(all.background_ms, background_ms);
    }
    return all;
  }

  void bind(const Addresses& addresses) override {
    Addresses own;
    for (const TensorRef& tensor : tensors_) own.buffers.add(addresses.of(tensor));
    own.buffers.add(addresses.workspace);
    for (const auto& kernel : loaded_) kernel->bind(own);
  }

  void enqueue(StreamHandle stream) override {
    for (const auto& kernel : loaded_) kernel->enqueue(stream);
  }

  void enqueue_next(StreamHandle stream) override {
    for (const auto& kernel : loaded_) kernel->enqueue_next(stream);
  }

 private:
  Launch launch_;
  CallKernels kernels_;
  std::vector<TensorRef> tensors_;
  std::vector<std::unique_ptr<LoadedLaunch>> loaded_;
};

}  // namespace

std::unique_ptr<LoadedLaunch> load_call_kernels(const Launch& launch, std::span<TensorRef* const> tensors,
                                                CallKernels kernels, const KernelLoader& load) {
  return std::make_unique<GeneratedCall>(launch, tensors, std::move(kernels), load);
}

}  // namespace fusescope
