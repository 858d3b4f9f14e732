#pragma once

#include <string>

namespace fusescope {

std::string host_name();

/// Equal for processes under one running kernel, containers included, which therefore have the same GPUs.
std::string machine_id();

}  // namespace fusescope
