#pragma once

#include <string>

#include "profiler/cuda/status.h"

namespace fusescope {

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;

/// It does not wait for the default stream.
Stream make_stream();
Event make_event(unsigned flags = cudaEventDefault);

/// Waits for the stream under the watchdog's eye. A fault or a hang is blamed on `activity`.
void finish(cudaStream_t stream, const std::string& activity);

/// Both events must have happened.
double elapsed_us(const Event& start, const Event& end);

}  // namespace fusescope
