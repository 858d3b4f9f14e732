#include "profiler/cuda/gpu.h"

#include <fmt/core.h>

#include <limits>

#include "engine/reference/machine.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"
#include "profiler/cuda/summary_kernels.h"
#include "profiler/cuda/timing_harness.h"
#include "profiler/device/loaded_program.h"
#include "profiler/runtime/cuda/gpus.h"

namespace fusescope {
namespace {

double clock_mhz_of(int gpu) {
  int kilohertz = 0;
  check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, gpu), "cudaDeviceGetAttribute");
  return kilohertz / 1000.0;
}

std::vector<std::string> gpu_names() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
  std::vector<std::string> names(count);
  for (int gpu = 0; gpu < count; ++gpu) names[gpu] = properties_of(gpu).name;
  return names;
}

class Gpu final : public Device {
 public:
  Gpu(int gpu, const cudaDeviceProp& properties, Peers& peers)
      : Device(peers),
        total_bytes_(properties.totalGlobalMem),
        clock_mhz_(clock_mhz_of(gpu)),
        context_{.device = *this, .runtime = {target_of(properties)}},
        reference_(make_cuda_machine(context_)) {
    if (properties.memoryPoolsSupported != 0) {
      // The reference allocates and frees all the time, so the pool keeps what it has until `trim`.
      check(cudaDeviceGetDefaultMemPool(&pool_, gpu), "cudaDeviceGetDefaultMemPool");
      std::uint64_t keep = std::numeric_limits<std::uint64_t>::max();
      check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep),
            "cudaMemPoolSetAttribute");
    }
    const std::string id(properties.uuid.bytes, sizeof properties.uuid.bytes);
    // The other ranks wait for this one in connect_ranks, so it measures undisturbed.
    if (rank() == 0) context_.runtime.target.copy_bytes_per_us = copy_bandwidth(context_, id);
    context_.runtime.communicator = connect_ranks(peers, id);
  }

  DeviceInfo info() const override {
    return {.name = context_.runtime.target.name,
            .is_gpu = true,
            .driver = driver_version(),
            .compiler = nvrtc_version(),
            .target = context_.runtime.target,
            .gpus = gpu_names(),
            .memory_bytes = static_cast<std::int64_t>(total_bytes_),
            .clock_mhz = clock_mhz_};
  }

  DeviceMemory allocate(std::int64_t bytes) override {
    if (pool_ == nullptr) return allocate_guarded(bytes);
    return {obtain(bytes,
                   [this](void** data, std::size_t size) { return cudaMallocAsync(data, size, stream()); }),
            [queue = stream()](std::byte* data) { cudaFreeAsync(data, queue); }};
  }

  /// compute-sanitizer knows where a plain allocation ends.
  DeviceMemory allocate_guarded(std::int64_t bytes) override {
    return {obtain(bytes, [](void** data, std::size_t size) { return cudaMalloc(data, size); }),
            [](std::byte* data) {
              const WatchdogScope watchdog("the GPU's queued work");
              cudaFree(data);
            }};
  }

  DeviceMemory allocate_on_host(std::int64_t bytes) override {
    void* data = nullptr;
    check(cudaMallocHost(&data, round_up(std::max<std::int64_t>(bytes, 1), kBufferAlignment)),
          fmt::format("keeping {} in the host's memory, as the GPU has no room", format_bytes(bytes)));
    return {static_cast<std::byte*>(data), [queue = stream()](std::byte* memory) {
              const WatchdogScope watchdog("the GPU's queued work");
              cudaStreamSynchronize(queue);
              cudaFreeHost(memory);
            }};
  }

  std::int64_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return static_cast<std::int64_t>(free);
  }

  void download(std::span<std::byte> to, const std::byte* from) override {
    const WatchdogScope watchdog("the GPU's queued work");
    copy(to.data(), from, std::ssize(to));
    finish(stream(), "the GPU's queued work");
  }

  void copy(std::byte* to, const std::byte* from, std::int64_t bytes) override {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "cudaMemcpyAsync");
  }

  void fill(std::byte* to, std::byte value, std::int64_t bytes) override {
    if (bytes > 0) check(cudaMemsetAsync(to, static_cast<int>(value), bytes, stream()), "cudaMemsetAsync");
  }

  void gather_ranks(std::byte* to, const std::byte* from, std::int64_t bytes) override {
    if (bytes == 0) return;
    const BoundCollective call{.op = Op::AllGather,
                               .from = from,
                               .from_bytes = bytes,
                               .to = to,
                               .to_bytes = bytes * rank_count(),
                               .group = {.size = rank_count()}};
    context_.runtime.communicator->enqueue({&call, 1}, stream());
    finish(stream(), "gathering the ranks' values");
  }

  std::vector<Digest> digests(std::span<const ByteRange> ranges) override {
    return summaries().digests(ranges);
  }
  std::vector<CellTally> tally(const CellGrid& grid) override { return summaries().tally(grid); }

  ReferenceMachine& reference() override { return *reference_; }

  Executable load(const Graph& graph, const Program& program) override {
    return {context_.runtime, graph, program};
  }

  std::vector<Build> build(std::span<const std::string> sources) override {
    return build_kernels(context_.runtime, sources);
  }

  void run(LoadedProgram& loaded, int launch) override {
    loaded.executable().run(launch, launch + 1, stream());
    finish(stream(), fmt::format("launch '{}'", loaded.program().launches[launch].name));
  }

  std::unique_ptr<Recorder> recorder(const TimingSetup& setup) override {
    if (!harness_) harness_.emplace(context_);
    return make_gpu_recorder(context_, *harness_, setup);
  }

  void trim() override { trim_pool(total_bytes_ / 8); }

  cudaStream_t stream() const override { return context_.stream.get(); }

 private:
  SummaryKernels& summaries() { return summaries_ ? *summaries_ : summaries_.emplace(context_); }

  void trim_pool(std::size_t keep) {
    finish(stream(), "the GPU's queued work");
    if (pool_ != nullptr) check(cudaMemPoolTrimTo(pool_, keep), "cudaMemPoolTrimTo");
  }

  std::byte* obtain(std::int64_t bytes, const std::function<cudaError_t(void**, std::size_t)>& allocator) {
    // Kernels read whole vectors, which may hang over the end of a tensor.
    const std::size_t size = round_up(std::max<std::int64_t>(bytes, 1), kBufferAlignment);
    void* data = nullptr;
    cudaError_t status = allocator(&data, size);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      trim_pool(0);
      status = allocator(&data, size);
    }
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      std::size_t free = 0;
      std::size_t total = 0;
      cudaMemGetInfo(&free, &total);
      throw DeviceError(
          fmt::format("the GPU is out of memory: {} more is needed, and {} of its {} is free; --dim, --input "
                      "and --only make a graph smaller",
                      format_bytes(bytes), format_bytes(static_cast<std::int64_t>(free)),
                      format_bytes(static_cast<std::int64_t>(total))));
    }
    check(status, "allocating GPU memory");
    return static_cast<std::byte*>(data);
  }

  std::size_t total_bytes_;
  double clock_mhz_;
  cudaMemPool_t pool_ = nullptr;
  GpuContext context_;
  std::unique_ptr<ReferenceMachine> reference_;
  std::optional<TimingHarness> harness_;
  std::optional<SummaryKernels> summaries_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int first_gpu, Peers& peers) {
  if (const std::string why = why_no_gpu(first_gpu); !why.empty())
    throw DeviceError("no GPU can be used: " + why);
  int count = 0;
  check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
  const int gpu = (first_gpu + peers.local_rank()) % count;
  check(cudaSetDevice(gpu), fmt::format("opening cuda:{}", gpu));
  return std::make_unique<Gpu>(gpu, properties_of(gpu), peers);
}

}  // namespace fusescope
