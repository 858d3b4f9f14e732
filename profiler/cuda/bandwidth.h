#pragma once

#include <string>

#include "profiler/cuda/gpu_program.h"

namespace fusescope {

/// Bytes read plus bytes written by a large copy, a microsecond. Measured once for each `gpu_id`, and kept on
/// disk.
double copy_bandwidth(GpuContext& context, const std::string& gpu_id);

}  // namespace fusescope
