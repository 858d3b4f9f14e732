#include "profiler/cuda/stream.h"

#include "profiler/device/watch.h"

namespace fusescope {

Stream make_stream() {
  cudaStream_t raw = nullptr;
  check(cudaStreamCreateWithFlags(&raw, cudaStreamNonBlocking), "cudaStreamCreate");
  return Stream(raw);
}

Event make_event(unsigned flags) {
  cudaEvent_t raw = nullptr;
  check(cudaEventCreateWithFlags(&raw, flags), "cudaEventCreate");
  return Event(raw);
}

void finish(cudaStream_t stream, const std::string& activity) {
  const Watch watch(activity);
  check(cudaStreamSynchronize(stream), activity);
}

double elapsed_us(const Event& start, const Event& end) {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "cudaEventElapsedTime");
  return milliseconds * 1000.0;
}

}  // namespace fusescope
