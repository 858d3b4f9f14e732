#pragma once

#include <memory>

#include "profiler/device/device.h"

namespace fusescope {

/// Takes GPU `first_gpu` plus the local rank, modulo their count. All ranks call this together. Throws
/// DeviceError.
std::unique_ptr<Device> open_gpu(int first_gpu, Peers& peers);

}  // namespace fusescope
