#include "profiler/runtime/cuda/gpus.h"

#include <fmt/core.h>

#include "engine/support/text.h"
#include "profiler/runtime/cuda/nvrtc.h"
#include "profiler/runtime/cuda/status.h"

namespace fusescope {
namespace {

/// The prelude uses cp.async and bf16 conversions.
constexpr int kOldestArchitecture = 80;

std::string cuda_version(int number) { return fmt::format("CUDA {}.{}", number / 1000, number % 1000 / 10); }

int driver_number() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

}  // namespace

std::string why_no_gpu(int gpu) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    if (driver_number() == 0) return "no NVIDIA driver is installed";
    return fmt::format("the driver supports {}, and Fusescope was built with {}", driver_version(),
                       cuda_version(CUDART_VERSION));
  }
  if (status != cudaSuccess) return cudaGetErrorString(status);
  if (gpu >= count)
    return fmt::format("there is no cuda:{}; this machine has {}", gpu, counted(count, "GPU"));
  const Target target = target_of(properties_of(gpu));
  if (target.architecture < kOldestArchitecture) {
    return fmt::format("the {} is sm_{}, and generated kernels need sm_{} or later", target.name,
                       target.architecture, kOldestArchitecture);
  }
  return why_nvrtc_cannot_compile(target.architecture);
}

cudaDeviceProp properties_of(int gpu) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, gpu), "cudaGetDeviceProperties");
  return properties;
}

Target target_of(const cudaDeviceProp& properties) {
  return {.name = properties.name,
          .architecture = properties.major * 10 + properties.minor,
          .multiprocessors = properties.multiProcessorCount,
          .shared_bytes_per_block = static_cast<std::int64_t>(properties.sharedMemPerBlockOptin),
          .l2_bytes = properties.l2CacheSize};
}

double nominal_bytes_per_us(int gpu) {
  int kilohertz = 0;
  int bus_bits = 0;
  check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, gpu), "cudaDeviceGetAttribute");
  check(cudaDeviceGetAttribute(&bus_bits, cudaDevAttrGlobalMemoryBusWidth, gpu), "cudaDeviceGetAttribute");
  return 2.0 * kilohertz / 1000 * bus_bits / 8;  // two transfers a cycle
}

std::string driver_version() { return cuda_version(driver_number()); }

}  // namespace fusescope
