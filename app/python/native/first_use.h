#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "app/python/native/part.h"

namespace fusescope::backend {

struct FirstUse {
  std::optional<int> gpu;  ///< Empty for the emulator.
  Numerics numerics;
  std::string worker;     ///< The program's path.
  std::string lock_file;  ///< Its lock is shared during a check. May be empty.
  std::string libraries;  ///< Their versions, which a check's result also depends on.
  /// The row-major bytes of some inputs, by name. Where a graph computes its indices, seeded ones may not do.
  std::map<std::string, std::string_view> indices;
};

/// Loads the parts, and checks those that have not passed before. A worker does that, so that a kernel that
/// faults cannot end the caller's process. Returns why seeded inputs did not allow a check, if they did not,
/// and can then be called again with `indices`. Throws UserError or DeviceError if they must not be used.
std::string load_and_check(std::span<Part* const> parts, const FirstUse& use);

}  // namespace fusescope::backend
