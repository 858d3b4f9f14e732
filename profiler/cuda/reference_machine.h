#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <string>

#include "engine/reference/machine.h"
#include "profiler/device/device.h"

namespace fusescope {

/// The reference's kernels, as C++17 for NVRTC. They need no prelude and no header.
std::string reference_source();

/// Turns source into a CUBIN for the current GPU. Throws DeviceError.
using CompileToCubin = std::function<std::string(const std::string& source)>;

/// A machine that takes its memory from `device` and queues its steps on `stream`, which is the device's own.
/// It calls `compile` once, before its first step.
std::unique_ptr<ReferenceMachine> make_cuda_machine(Device& device, cudaStream_t stream,
                                                    CompileToCubin compile);

}  // namespace fusescope
