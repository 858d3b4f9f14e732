#pragma once

#include <memory>

#include "profiler/device/backend.h"

namespace fusescope {

/// A device in host memory, which runs generated kernels as the host compiler builds them. It gives no times.
/// A kernel's stray or misaligned access, deadlock or race is a DeviceError that names it.
std::unique_ptr<Backend> open_emulator(Peers& peers = no_peers());

}  // namespace fusescope
