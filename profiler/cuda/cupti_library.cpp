#include "profiler/cuda/cupti_library.h"

#include <cuda_runtime_api.h>
#include <fmt/core.h>

namespace fusescope {
namespace {

const char* cupti_text(CUptiResult status) {
  const char* text = "unknown error";
  CUPTI(cuptiGetResultString)(status, &text);
  return text;
}

}  // namespace

const SharedLibrary& cupti() {
  static const SharedLibrary library("CUPTI", fmt::format("libcupti.so.{}", CUDART_VERSION / 1000));
  return library;
}

void load_counter_libraries() {
  static const SharedLibrary target("NVIDIA's counter library", "libnvperf_target.so");
  static const SharedLibrary host("NVIDIA's metrics library", "libnvperf_host.so");
}

CuptiError::CuptiError(CUptiResult status, std::string_view call)
    : DeviceError(fmt::format("{}: {}", call, cupti_text(status))), status_(status) {}

void check_cupti(CUptiResult status, std::string_view call) {
  if (status != CUPTI_SUCCESS) throw CuptiError(status, call);
}

}  // namespace fusescope
