#pragma once

#include <string>

#include "engine/program.h"

namespace fusescope {

/// A comment that says how the launch is made, and its kernel if it has one. It ends with no line break.
std::string launch_code(int index, const Launch& launch);

/// The prelude and every launch's code, as one CUDA file.
std::string program_code(const Program& program);

}  // namespace fusescope
