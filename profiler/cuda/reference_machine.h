#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>
#include <vector>

#include "engine/reference/machine.h"
#include "profiler/device/device.h"

namespace fusescope {

std::vector<std::string> reference_kernel_names();
/// One of those, as C++17 for NVRTC. It needs no prelude and no header.
std::string reference_source(const std::string& kernel);

/// A machine that takes its memory from `device` and queues its steps on `stream`, which is the device's own.
/// Its first step starts the compiling of all its kernels.
std::unique_ptr<ReferenceMachine> make_cuda_machine(Device& device, cudaStream_t stream, int architecture);

}  // namespace fusescope
