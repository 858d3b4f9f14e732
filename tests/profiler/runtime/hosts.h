#pragma once

#include <cstring>
#include <memory>
#include <string>

#include "profiler/runtime/common/generated_call.h"
#include "profiler/runtime/emulator/guarded_memory.h"
#include "profiler/runtime/emulator/runtime.h"
#include "profiler/runtime/executable.h"

#ifdef FUSESCOPE_HAS_CUDA
#include "profiler/runtime/cuda/gpus.h"
#include "profiler/runtime/cuda/runtime.h"
#endif

// A process that uses the runtime with memory and a stream of its own.
namespace fusescope::testing {

using Memory = std::shared_ptr<std::byte>;

class Host {
 public:
  virtual ~Host() = default;

  virtual Target target() const { return {}; }
  virtual StreamHandle stream() const { return nullptr; }
  virtual Executable load(const Graph& graph, const Program& program) = 0;
  virtual std::unique_ptr<LoadedLaunch> load(const Launch& launch, const AttentionCall& call,
                                             const Target& shaped_for) = 0;
  /// Makes a race between threads come out the other way, where that can be done.
  virtual void reverse_order() {}
  virtual Memory allocate(std::size_t bytes) = 0;
  /// After what the stream has been given, and to its end.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
};

class EmulatorHost final : public Host {
 public:
  Executable load(const Graph& graph, const Program& program) override { return {runtime_, graph, program}; }
  std::unique_ptr<LoadedLaunch> load(const Launch& launch, const AttentionCall& call,
                                     const Target& shaped_for) override {
    return load_generated(runtime_, shaped_for, launch, call);
  }
  void reverse_order() override {
    using emulator::Order;
    runtime_.order = runtime_.order == Order::Forward ? Order::Backward : Order::Forward;
  }
  Memory allocate(std::size_t bytes) override { return emulator::allocate_guarded(bytes, kBufferAlignment); }
  void copy(void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }

 private:
  EmulatorRuntime runtime_;
};

#ifdef FUSESCOPE_HAS_CUDA
class GpuHost final : public Host {
 public:
  Target target() const override { return runtime_.target; }
  StreamHandle stream() const override { return stream_.get(); }
  Executable load(const Graph& graph, const Program& program) override { return {runtime_, graph, program}; }
  std::unique_ptr<LoadedLaunch> load(const Launch& launch, const AttentionCall& call,
                                     const Target& shaped_for) override {
    return load_generated(runtime_, shaped_for, launch, call);
  }

  Memory allocate(std::size_t bytes) override {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes), "cudaMalloc");
    return {static_cast<std::byte*>(data), cudaFree};
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "cudaMemcpyAsync");
    check(cudaStreamSynchronize(stream()), "cudaStreamSynchronize");
  }

 private:
  Stream stream_ = make_stream();
  CudaRuntime runtime_{target_of(properties_of(0))};
};
#endif

/// "emulator" or "gpu". Null when there is no GPU.
inline std::unique_ptr<Host> host_named(const std::string& name) {
  if (name == "emulator") return std::make_unique<EmulatorHost>();
#ifdef FUSESCOPE_HAS_CUDA
  if (int count = 0; cudaGetDeviceCount(&count) == cudaSuccess && count > 0)
    return std::make_unique<GpuHost>();
#endif
  return nullptr;
}

}  // namespace fusescope::testing
