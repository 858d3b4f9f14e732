// Attention and convolution on a GPU: by cuDNN where it can, and otherwise by generated kernels.

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>

#include "engine/codegen/convolution.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"
#include "profiler/runtime/common/fallback.h"
#include "profiler/runtime/common/generated_call.h"
#include "profiler/runtime/cuda/dnn_binding.h"
#include "profiler/runtime/cuda/dnn_library.h"
#include "profiler/runtime/cuda/dnn_plans.h"
#include "profiler/runtime/cuda/runtime.h"

namespace fusescope {
namespace {

/// Loads what runs in place of a call that cuDNN refuses, for this reason.
using FallbackLoader = std::function<std::unique_ptr<LoadedLaunch>(const std::string&)>;

#ifdef FUSESCOPE_HAS_CUDNN
constexpr const char* kClearHiddenRows =
    R"(extern "C" __global__ void {entry}(float* sums, void* workspace) {{
  const i64 row = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= {rows}) return;
  float& sum = sums[row / {queries} / {heads} * {0} + row / {queries} % {heads} * {1} + row % {queries} * {2}];
  if (sum == -INF) sum = 0;
}}
)";

/// What follows cuDNN's kernels. For a row that a mask hides wholly, its log-sum-exp is -inf, and ours is 0.
std::unique_ptr<LoadedLaunch> load_epilogue(CudaRuntime& runtime, const Launch& launch,
                                            const AttentionCall& call) {
  if (call.backward || !call.mask || !call.log_sum_exp) return std::make_unique<LoadedLaunch>();
  constexpr int kBlock = 256;
  TensorRef sums = *call.log_sum_exp;
  const auto& [dtype, shape, strides] = sums.type;
  const std::int64_t rows = element_count(shape);
  const KernelCall kernel{
      .source = fmt::format(fmt::runtime(kClearHiddenRows), strides[0], strides[1], strides[2],
                            fmt::arg("entry", kKernelEntry), fmt::arg("rows", rows),
                            fmt::arg("heads", shape[1]), fmt::arg("queries", shape[2])),
      .grid = ceil_div(rows, kBlock),
      .block = kBlock};
  return load_call_kernels(launch, std::array{&sums}, {{kernel}}, [&](std::span<const KernelLaunch> kernels) {
    return load_kernels(runtime, kernels);
  });
}

/// Whether cuDNN takes the call is known only when its plan has been built, so the workspace has room for
/// either answer.
class DnnLaunch final : public LoadedLaunch {
 public:
  DnnLaunch(DnnPlans& plans, const Launch& launch, DnnBinding binding, std::int64_t workspace_bytes,
            std::unique_ptr<LoadedLaunch> epilogue, FallbackLoader load_fallback)
      : plans_(plans),
        launch_(launch),
        binding_(std::move(binding)),
        workspace_bytes_(workspace_bytes),
        epilogue_(std::move(epilogue)),
        load_fallback_(std::move(load_fallback)),
        request_(plans.request(binding_.problem)) {}

  std::int64_t workspace_bytes() const override { return workspace_bytes_; }

  bool is_compiling() const override {
    if (fallback_) return fallback_->is_compiling();
    return epilogue_->is_compiling() ||
           request_.answer.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  }

  CompiledKernel finish_compiling() override {
    const DnnAnswer& answer = settle();
    if (fallback_) return fallback_->finish_compiling();
    workspace_bytes_ = binding_.unused_bytes + answer.plan->workspace_bytes();
    epilogue_->finish_compiling();
    return {{.cached = answer.cached || request_.is_repeat}, request_.is_repeat ? 0 : answer.milliseconds};
  }

  void bind(const Addresses& addresses) override {
    addresses_ = addresses;
    epilogue_->bind(addresses);
  }

  void enqueue(cudaStream_t stream) override {
    const DnnAnswer& answer = settle();
    if (fallback_) {
      fallback_->bind(addresses_);
      return fallback_->enqueue(stream);
    }
    try {
      answer.plan->enqueue(plans_.handle_on(stream), binding_.pointers(addresses_),
                           addresses_.workspace + binding_.unused_bytes);
    } catch (const DeviceError& error) {
      throw DeviceError(fmt::format("cuDNN cannot run '{}': {}", launch_.name, error.what()));
    }
    epilogue_->enqueue(stream);
  }

 private:
  const DnnAnswer& settle() {
    const DnnAnswer& answer = request_.answer.get();
    if (answer.plan || fallback_) return answer;
    if (answer.candidates > 0) {
      throw UserError(fmt::format("'{}' cannot use engine {}: on this GPU cuDNN offers it 0 to {}",
                                  launch_.name, binding_.problem.engine, answer.candidates - 1));
    }
    fallback_ = load_fallback_(answer.refusal);
    return answer;
  }

  DnnPlans& plans_;
  const Launch& launch_;
  DnnBinding binding_;
  std::int64_t workspace_bytes_;
  std::unique_ptr<LoadedLaunch> epilogue_;
  FallbackLoader load_fallback_;
  DnnPlans::Request request_;
  std::unique_ptr<LoadedLaunch> fallback_;
  Addresses addresses_;
};

template <typename Call>
std::unique_ptr<LoadedLaunch> load_plan(CudaRuntime& runtime, const Launch& launch, const Call& call,
                                        std::unique_ptr<LoadedLaunch> epilogue,
                                        const FallbackLoader& fallback) {
  DnnBinding binding = bind_to_cudnn(call, launch.facts.workspace_bytes);
  if (!binding.refusal.empty()) return fallback(binding.refusal);
  const bool is_f32 = binding.problem.tensors.front().type == DnnTensor::Type::F32;
  binding.problem.allows_tf32 = is_f32 && runtime.numerics.tf32_convolutions;
  binding.problem.is_deterministic = runtime.numerics.deterministic;
  if (!runtime.dnn) runtime.dnn = std::make_shared<DnnPlans>(runtime.target);
  const std::int64_t workspace_bytes =
      std::max(launch.facts.workspace_bytes, kernels_for(call, runtime.target).workspace_bytes);
  return std::make_unique<DnnLaunch>(*runtime.dnn, launch, std::move(binding), workspace_bytes,
                                     std::move(epilogue), fallback);
}

std::unique_ptr<LoadedLaunch> load_by_cudnn(CudaRuntime& runtime, const Launch& launch,
                                            const AttentionCall& call, const FallbackLoader& fallback) {
  return load_plan(runtime, launch, call, load_epilogue(runtime, launch, call), fallback);
}

/// Where cuDNN refuses only the epilogue, it still runs the convolution.
std::unique_ptr<LoadedLaunch> load_by_cudnn(CudaRuntime& runtime, const Launch& launch,
                                            const ConvolutionCall& call, const FallbackLoader& fallback) {
  const FallbackLoader in_two_steps = [&runtime, &launch, &call, fallback](const std::string& /*why*/) {
    ConvolutionCall whole = call;
    auto epilogue = load_call_kernels(
        launch, whole.tensors(), {{epilogue_kernel(call)}},
        [&](std::span<const KernelLaunch> kernels) { return load_kernels(runtime, kernels); });
    const ConvolutionCall bare{call.convolution, call.x, call.w, call.y, call.engine};
    return load_plan(runtime, launch, bare, std::move(epilogue), fallback);
  };
  return load_plan(runtime, launch, call, std::make_unique<LoadedLaunch>(),
                   call.has_epilogue() ? in_two_steps : fallback);
}
#endif

template <typename Call>
std::unique_ptr<LoadedLaunch> load_dnn_call(CudaRuntime& runtime, const Launch& launch, const Call& call) {
  if (!call.by_library) return load_generated(runtime, runtime.target, launch, call);
  const FallbackLoader generated = [&](const std::string& why) {
    return as_fallback(load_generated(runtime, runtime.target, launch, call), why);
  };
#ifdef FUSESCOPE_HAS_CUDNN
  return why_no_cudnn().empty() ? load_by_cudnn(runtime, launch, call, generated) : generated(why_no_cudnn());
#else
  return generated("Fusescope was built without cuDNN; ./run.sh installs it");
#endif
}

}  // namespace

template <>
std::unique_ptr<LoadedLaunch> load_call(CudaRuntime& runtime, const Graph& /*graph*/, const Launch& launch,
                                        const AttentionCall& call, const Addresses& /*placeholders*/) {
  return load_dnn_call(runtime, launch, call);
}

template <>
std::unique_ptr<LoadedLaunch> load_call(CudaRuntime& runtime, const Graph& /*graph*/, const Launch& launch,
                                        const ConvolutionCall& call, const Addresses& /*placeholders*/) {
  return load_dnn_call(runtime, launch, call);
}

}  // namespace fusescope
