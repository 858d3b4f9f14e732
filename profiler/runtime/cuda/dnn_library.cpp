#include "profiler/runtime/cuda/dnn_library.h"

#include <cublas_api.h>
#include <cudnn.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include "profiler/results/device_error.h"

namespace fusescope {
namespace {

/// Earlier ones have faults in attention, and differ in what a hidden score counts as.
constexpr std::size_t kOldestCudnn = 91900;

#define CUDNN(function) FUSESCOPE_FUNCTION(cudnn_library(), function)

void check_cudnn(cudnnStatus_t status, std::string_view call) {
  if (status != CUDNN_STATUS_SUCCESS)
    throw DeviceError(fmt::format("{}: {}", call, CUDNN(cudnnGetErrorString)(status)));
}

/// cuDNN finds its own parts beside itself. For these it asks the system's loader, which may not know their
/// folder but takes what is already loaded.
void load_what_cudnn_uses() {
  static const SharedLibrary blas("cuBLASLt", fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR));
  static const SharedLibrary nvrtc("NVRTC", fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000));
  int major = 0;
  int minor = 0;
  FUSESCOPE_FUNCTION(nvrtc, nvrtcVersion)(&major, &minor);
  static const SharedLibrary builtins("NVRTC's builtins",
                                      fmt::format("libnvrtc-builtins.so.{}.{}", major, minor));
}

}  // namespace

const SharedLibrary& cudnn_library() {
  static const SharedLibrary library("cuDNN", fmt::format("libcudnn.so.{}", CUDNN_MAJOR));
  return library;
}

std::size_t cudnn_version() { return CUDNN(cudnnGetVersion)(); }

const std::string& why_no_cudnn() {
  static const std::string why = [] {
    if (!cudnn_library().why_missing().empty()) return cudnn_library().why_missing();
    if (cudnn_version() >= kOldestCudnn) return std::string();
    const auto release = [](std::size_t version) {
      return fmt::format("{}.{}", version / 10000, version / 100 % 100);
    };
    return fmt::format(
        "cuDNN {} is too old; {} or later is needed, from PyTorch or else from LD_LIBRARY_PATH",
        release(cudnn_version()), release(kOldestCudnn));
  }();
  return why;
}

std::shared_ptr<cudnnContext> make_cudnn_handle() {
  load_what_cudnn_uses();
  cudnnHandle_t raw = nullptr;
  check_cudnn(CUDNN(cudnnCreate)(&raw), "cudnnCreate");
  return {raw, CUDNN(cudnnDestroy)};
}

void set_stream(cudnnContext* handle, CUstream_st* stream) {
  check_cudnn(CUDNN(cudnnSetStream)(handle, stream), "cudnnSetStream");
}

}  // namespace fusescope
