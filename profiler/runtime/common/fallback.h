#pragma once

#include <memory>
#include <string>

#include "profiler/runtime/common/loaded_launch.h"

namespace fusescope {

/// Generated kernels in place of a library, which say why they are there.
std::unique_ptr<LoadedLaunch> as_fallback(std::unique_ptr<LoadedLaunch> kernels, std::string why);

}  // namespace fusescope
