#pragma once

#include <optional>
#include <span>
#include <string>

#include "app/python/native/part.h"

namespace fusescope::backend {

struct FirstUse {
  std::optional<int> gpu;  ///< Empty for the emulator.
  Numerics numerics;
  std::string worker;     ///< The program's path.
  std::string libraries;  ///< Their versions, which a check's result also depends on.
};

/// Loads the parts, and checks those that have not passed before. A worker does that, so that a kernel that
/// faults cannot end the caller's process. Throws UserError or DeviceError, which say why they must not be
/// used.
void load_and_check(std::span<Part* const> parts, const FirstUse& use);

}  // namespace fusescope::backend
