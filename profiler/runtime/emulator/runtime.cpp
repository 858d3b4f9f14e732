#include "profiler/runtime/emulator/runtime.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/codegen/scaled_matmul.h"
#include "profiler/results/device_error.h"
#include "profiler/runtime/common/generated_call.h"
#include "profiler/runtime/common/separate_matmuls.h"
#include "profiler/runtime/emulator/guarded_memory.h"
#include "profiler/runtime/emulator/host_library.h"

namespace fusescope {
namespace {

void build_unbuilt(EmulatorRuntime& runtime) {
  std::vector<KernelLaunch> kernels;
  kernels.reserve(runtime.unbuilt.size());
  for (const auto& [place, kernel] : runtime.unbuilt) kernels.push_back(kernel);
  const std::vector<emulator::HostKernel> built = runtime.compiler.load(kernels);
  auto next = built.begin();
  for (const auto& [place, kernel] : runtime.unbuilt) *place = *next++;
  runtime.unbuilt.clear();
}

class EmulatedKernel final : public LoadedLaunch {
 public:
  EmulatedKernel(EmulatorRuntime& runtime, const KernelLaunch& kernel) : runtime_(runtime), kernel_(kernel) {
    kernel.require_launchable(Target{});
    runtime.unbuilt.emplace(&compiled_, kernel);
  }
  ~EmulatedKernel() override { runtime_.unbuilt.erase(&compiled_); }
  EmulatedKernel(const EmulatedKernel&) = delete;
  EmulatedKernel& operator=(const EmulatedKernel&) = delete;

  CompiledKernel finish_compiling() override {
    if (compiled_.entry == nullptr) build_unbuilt(runtime_);
    return {{.cached = compiled_.cached}};
  }

  std::int64_t claim_table(std::int64_t offset) override {
    kernel_.table_offset = offset;
    return table_bytes(kernel_.launch.work);
  }
  std::vector<std::int64_t> table(const Addresses& addresses) const override {
    return kernel_.table(addresses);
  }

  void bind(const Addresses& addresses) override {
    finish_compiling();
    parameters_ = kernel_.parameters(addresses);
  }

  void enqueue(StreamHandle /*stream*/) override {
    if (const auto fault = emulator::run_kernel(compiled_.entry, kernel_.call, parameters_, runtime_.order,
                                                runtime_.checkpoint))
      throw DeviceError(fmt::format("kernel '{}' {}", kernel_.launch.name, *fault));
  }

 private:
  EmulatorRuntime& runtime_;
  KernelLaunch kernel_;
  emulator::HostKernel compiled_;
  std::vector<void*> parameters_;
};

class EmulatedMatmul final : public LoadedLaunch {
 public:
  EmulatedMatmul(EmulatorRuntime& runtime, const MatmulCall& call) : runtime_(runtime), call_(call) {}

  void bind(const Addresses& addresses) override { bound_ = bind_matmul(call_, addresses); }
  void enqueue(StreamHandle /*stream*/) override { emulator::run_matmul(bound_, runtime_.checkpoint); }

 private:
  EmulatorRuntime& runtime_;
  const MatmulCall& call_;
  BoundMatmul bound_;
};

/// Its results are poison until it is joined, so that a launch that uses its buffers meanwhile shows.
class EmulatedCollective final : public LoadedLaunch {
 public:
  EmulatedCollective(Peers& peers, const Graph& graph, const Launch& launch, const CollectiveCall& call)
      : peers_(peers), graph_(graph), launch_(launch), call_(call) {}

  void bind(const Addresses& addresses) override {
    bound_ = bind_collectives(call_, graph_, peers_.rank_count(), addresses);
  }

  void enqueue(StreamHandle stream) override {
    transfers_.clear();
    for (const BoundCollective& call : bound_) {
      std::vector<std::string> operands = peers_.exchange(operand_of(call));
      std::memset(call.to, static_cast<int>(emulator::kPoison), call.to_bytes);
      transfers_.push_back(
          {call, operand_of(call), emulator::collective_result(call, std::move(operands), peers_.rank())});
    }
    if (!launch_.joins_before) join(stream);
  }

  void join(StreamHandle /*stream*/) override {
    for (const auto& [call, operand, result] : transfers_) {
      if (operand_of(call) != operand || !emulator::is_poison({call.to, result.size()}))
        throw DeviceError(fmt::format("a buffer of '{}' was overwritten while it was running", launch_.name));
      std::memcpy(call.to, result.data(), result.size());
    }
    transfers_.clear();
  }

 private:
  struct Transfer {
    BoundCollective call;
    std::string operand;  ///< What must be at `call.from` until the join.
    std::string result;
  };

  static std::string operand_of(const BoundCollective& call) {
    return {reinterpret_cast<const char*>(call.from), static_cast<std::size_t>(call.from_bytes)};
  }

  Peers& peers_;
  const Graph& graph_;
  const Launch& launch_;
  const CollectiveCall& call_;
  std::vector<BoundCollective> bound_;
  std::vector<Transfer> transfers_;
};

}  // namespace

std::vector<std::unique_ptr<LoadedLaunch>> load_kernels(EmulatorRuntime& runtime,
                                                        std::span<const KernelLaunch> kernels) {
  std::vector<std::unique_ptr<LoadedLaunch>> loaded(kernels.size());
  for (std::size_t i = 0; i < kernels.size(); ++i)
    loaded[i] = std::make_unique<EmulatedKernel>(runtime, kernels[i]);
  return loaded;
}

TableWriter table_writer(EmulatorRuntime& /*runtime*/) {
  return [](std::byte* to, std::span<const std::int64_t> words, StreamHandle /*stream*/) {
    std::ranges::copy(std::as_bytes(words), to);
  };
}

template <>
std::unique_ptr<LoadedLaunch> load_call(EmulatorRuntime& runtime, const Graph& /*graph*/,
                                        const Launch& launch, const MatmulCall& call,
                                        const Addresses& /*placeholders*/) {
  if (call.scales) return load_generated(runtime, Target{}, launch, call);
  return load_separately(
      call, [&](const MatmulCall& each) { return std::make_unique<EmulatedMatmul>(runtime, each); });
}

template <>
std::unique_ptr<LoadedLaunch> load_call(EmulatorRuntime& runtime, const Graph& graph, const Launch& launch,
                                        const CollectiveCall& call, const Addresses& placeholders) {
  auto loaded = std::make_unique<EmulatedCollective>(runtime.peers, graph, launch, call);
  loaded->bind(placeholders);  // refuses what NCCL would
  return loaded;
}

}  // namespace fusescope
