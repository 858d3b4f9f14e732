#include "profiler/cuda/reference_machine.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <map>
#include <string_view>

#include "engine/reference/steps.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"
#include "profiler/cuda/modules.h"

namespace fusescope {

namespace embedded {
extern const char* const pointwise_table;
extern const char* const reference_numbers;
extern const char* const reference_pointwise;
extern const char* const reference_steps;
extern const char* const reference_kernels;
}  // namespace embedded

namespace {

using reference::Int;

constexpr int kThreads = 256;
constexpr int kTile = 64;  // rows and columns of the results that a block of the tiled matmul computes

/// What the embedded files take from the host's headers, which NVRTC cannot read.
std::string declarations() {
#define ENUMERATOR(name) fmt::format(#name " = {}", static_cast<int>(name))
  using enum DType;
  using enum Reduction;
  const std::vector<std::string> dtypes{
      ENUMERATOR(Bool), ENUMERATOR(U8),  ENUMERATOR(I8),  ENUMERATOR(U16),    ENUMERATOR(I16),
      ENUMERATOR(U32),  ENUMERATOR(I32), ENUMERATOR(U64), ENUMERATOR(I64),    ENUMERATOR(F16),
      ENUMERATOR(BF16), ENUMERATOR(F32), ENUMERATOR(F64), ENUMERATOR(F8E4M3), ENUMERATOR(F8E5M2)};
  const std::vector<std::string> reductions{ENUMERATOR(Sum), ENUMERATOR(Mean), ENUMERATOR(Prod),
                                            ENUMERATOR(Max), ENUMERATOR(Min)};
#undef ENUMERATOR
  const std::vector<std::string> ops{
#define POINTWISE(id, ...) #id,
#include "engine/graph/pointwise_ops.def"
#undef POINTWISE
  };
  return fmt::format(
      "enum class DType : unsigned char {{ {} }};\n"
      "enum class Reduction : unsigned char {{ {} }};\n"
      "enum class Pointwise : unsigned char {{ {} }};\n"
      "constexpr int kThreads = {};\n"
      "constexpr int kTile = {};\n",
      join(dtypes, ", "), join(reductions, ", "), join(ops, ", "), kThreads, kTile);
}

/// Steps are passed to kernels as bytes.
std::string layout_assertions() {
#define SAME_SIZE(Step) fmt::format("static_assert(sizeof(" #Step ") == {});\n", sizeof(reference::Step))
  return SAME_SIZE(MapStep) + SAME_SIZE(GatherStep) + SAME_SIZE(FoldStep) + SAME_SIZE(FinishStep) +
         SAME_SIZE(ScanStep) + SAME_SIZE(LinkStep) + SAME_SIZE(ScatterStep) + SAME_SIZE(MatmulStep) +
         SAME_SIZE(SeedStep) + SAME_SIZE(CompareStep) + SAME_SIZE(Partial) + SAME_SIZE(Tally);
#undef SAME_SIZE
}

/// The kernel that a line of reference_kernels.cuh defines with STEP_KERNEL, or guards with an #ifdef.
std::string kernel_on(const std::string& line) {
  for (const std::string_view start : {"STEP_KERNEL(", "#ifdef WANT_"}) {
    if (line.starts_with(start)) return line.substr(start.size(), line.find(',') - start.size());
  }
  return {};
}

class CudaMachine final : public ReferenceMachine {
 public:
  CudaMachine(Device& device, cudaStream_t stream, int architecture)
      : device_(device), stream_(stream), architecture_(architecture) {}

  std::shared_ptr<std::byte> allocate(std::int64_t bytes) override { return device_.allocate(bytes); }

  void download(std::span<std::byte> to, const std::byte* from) override { device_.download(to, from); }

  void run(reference::Step any_step) override {
    std::visit(
        [this](const auto* step) {
          if (step->items > 0) queue(*step);
        },
        any_step);
  }

 private:
  void queue(const reference::MapStep& step) { launch_items("reference_map", step); }
  void queue(const reference::GatherStep& step) { launch_items("reference_gather", step); }
  void queue(const reference::FoldStep& step) { launch_items("reference_fold", step); }
  void queue(const reference::FinishStep& step) { launch_items("reference_finish", step); }
  void queue(const reference::ScanStep& step) { launch_items("reference_scan", step); }
  void queue(const reference::LinkStep& step) { launch_items("reference_link", step); }
  void queue(const reference::ScatterStep& step) { launch_items("reference_scatter", step); }
  void queue(const reference::SeedStep& step) { launch_items("reference_seed", step); }
  void queue(const reference::CompareStep& step) { launch_items("reference_compare", step); }
  void queue(const reference::MatmulStep& step) {
    const bool exact = !step.a.elements.bounded && !step.b.elements.bounded;
    if (!exact || step.m * step.n < kThreads) return launch_items("reference_matmul", step);
    const Int batches = step.items / (step.m * step.n);
    launch("reference_tiled_matmul", step, batches * ceil_div(step.m, kTile) * ceil_div(step.n, kTile));
  }

  template <typename Step>
  void launch_items(std::string_view name, const Step& step) {
    constexpr Int kMostBlocks = 1 << 16;  // beyond that, threads take several items
    launch(name, step, std::min<Int>(ceil_div(step.items, kThreads), kMostBlocks));
  }

  template <typename Step>
  void launch(std::string_view name, Step step, Int blocks) {
    void* argument = &step;
    check(cudaLaunchKernel(kernel(name), dim3(static_cast<unsigned>(blocks)), dim3(kThreads), &argument, 0,
                           stream_),
          "cudaLaunchKernel for the reference");
  }

  cudaKernel_t kernel(std::string_view name) {
    if (kernels_.empty()) start_compiling();
    const auto found = kernels_.find(name);
    ensure(found != kernels_.end(), "the reference has no kernel '{}'", name);
    StepKernel& kernel = found->second;
    if (!kernel.module)
      kernel.function = kernel.module.emplace(kernel.cubin.get()).function(found->first.c_str());
    return kernel.function;
  }

  /// All at once and each by itself, since together they take NVRTC many seconds.
  void start_compiling() {
    for (const std::string& name : reference_kernel_names()) {
      kernels_[name].cubin = std::async(std::launch::async, [name, architecture = architecture_] {
        return compile_source(reference_source(name), architecture);
      });
    }
  }

  struct StepKernel {
    std::shared_future<Cubin> cubin;
    std::optional<Module> module;
    cudaKernel_t function = nullptr;
  };

  Device& device_;
  cudaStream_t stream_;
  int architecture_;
  std::map<std::string, StepKernel, std::less<>> kernels_;
};

}  // namespace

std::vector<std::string> reference_kernel_names() {
  std::vector<std::string> names;
  for (const std::string& line : split(embedded::reference_kernels, '\n')) {
    if (std::string name = kernel_on(line); !name.empty()) names.push_back(std::move(name));
  }
  return names;
}

std::string reference_source(const std::string& kernel) {
  std::string source = declarations() + fmt::format("#define WANT_{}\n", kernel);
  for (const char* file : {embedded::reference_numbers, embedded::reference_pointwise,
                           embedded::reference_steps, embedded::reference_kernels}) {
    for (const std::string& line : split(file, '\n')) {
      if (line == "#include \"engine/graph/pointwise_ops.def\"") {
        source += embedded::pointwise_table;
      } else if (line != "#pragma once" && (!line.starts_with("STEP_KERNEL(") || kernel_on(line) == kernel)) {
        source += line + '\n';
      }
    }
  }
  return source + layout_assertions();
}

std::unique_ptr<ReferenceMachine> make_cuda_machine(Device& device, cudaStream_t stream, int architecture) {
  return std::make_unique<CudaMachine>(device, stream, architecture);
}

}  // namespace fusescope
