#include "profiler/runtime/cuda/collectives.h"

#include <algorithm>

#include "profiler/runtime/cuda/runtime.h"

namespace fusescope {
namespace {

class CudaCollective final : public LoadedLaunch {
 public:
  CudaCollective(CudaRuntime& runtime, const Graph& graph, const Launch& launch, const CollectiveCall& call,
                 const Addresses& placeholders)
      : runtime_(runtime), graph_(graph), call_(call) {
    bind(placeholders);
    for (const BoundCollective& each : bound_) runtime.communicator->connect(each.group);
    if (launch.joins_before) event_ = make_event(cudaEventDisableTiming);
  }

  void bind(const Addresses& addresses) override {
    bound_ = bind_collectives(call_, graph_, runtime_.communicator->rank_count(), addresses);
  }

  cudaStream_t fork(cudaStream_t stream) override {
    if (!event_) return stream;
    check(cudaEventRecord(event_.get(), stream), "cudaEventRecord");
    check(cudaStreamWaitEvent(runtime_.overlap_stream.get(), event_.get()), "cudaStreamWaitEvent");
    return runtime_.overlap_stream.get();
  }

  void enqueue(cudaStream_t stream) override {
    if (!bound_.empty()) runtime_.communicator->enqueue(bound_, stream);
    if (event_) check(cudaEventRecord(event_.get(), stream), "cudaEventRecord");
  }

  void join(cudaStream_t stream) override {
    check(cudaStreamWaitEvent(stream, event_.get()), "cudaStreamWaitEvent");
  }

 private:
  CudaRuntime& runtime_;
  const Graph& graph_;
  const CollectiveCall& call_;
  std::vector<BoundCollective> bound_;
  Event event_;  ///< When it overlaps: orders the two streams, first one way and then the other.
};

}  // namespace

void Communicator::enqueue(std::span<const BoundCollective> calls, cudaStream_t stream) {
  for (const BoundCollective& call : calls) {
    const std::int64_t part = std::min(call.from_bytes, call.to_bytes);
    for (std::int64_t done = 0; done < call.to_bytes; done += part) {
      if (call.to + done == call.from) continue;
      check(cudaMemcpyAsync(call.to + done, call.from, std::min(part, call.to_bytes - done),
                            cudaMemcpyDeviceToDevice, stream),
            "cudaMemcpyAsync");
    }
  }
}

template <>
std::unique_ptr<LoadedLaunch> load_call(CudaRuntime& runtime, const Graph& graph, const Launch& launch,
                                        const CollectiveCall& call, const Addresses& placeholders) {
  return std::make_unique<CudaCollective>(runtime, graph, launch, call, placeholders);
}

}  // namespace fusescope
