#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "engine/program/target.h"

// What can be known of this machine's GPUs without running anything on them.
namespace fusescope {

/// Why that GPU cannot run generated kernels, or nothing when it can. Works on a machine with no driver.
std::string why_no_gpu(int gpu);

cudaDeviceProp properties_of(int gpu);
/// With the default copy rate.
Target target_of(const cudaDeviceProp& properties);
/// Of its memory, from the clock and the bus.
double nominal_bytes_per_us(int gpu);

/// "CUDA 13.0".
std::string driver_version();

}  // namespace fusescope
