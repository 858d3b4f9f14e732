#pragma once

#include <functional>

#include "profiler/runtime/common/loaded_launch.h"

namespace fusescope {

using MatmulLoader = std::function<std::unique_ptr<LoadedLaunch>(const MatmulCall&)>;

/// Runs a call's products one after another.
std::unique_ptr<LoadedLaunch> load_separately(const MatmulCall& call, const MatmulLoader& load);

}  // namespace fusescope
