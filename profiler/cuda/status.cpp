#include "profiler/cuda/status.h"

#include <fmt/core.h>

#include "profiler/device/device.h"

namespace fusescope {

void check(cudaError_t status, std::string_view call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or a library's next call would report it as its own
  // A trap is reported as a plain launch failure, and generated kernels trap for one reason only.
  const char* hint = status == cudaErrorLaunchFailure ? "; an index may be outside its axis" : "";
  throw DeviceError(fmt::format("{}: {}{}", call, cudaGetErrorString(status), hint));
}

}  // namespace fusescope
