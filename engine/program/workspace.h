#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/program/program.h"

namespace fusescope {

/// The most that any launch may take beside the plan's buffers.
inline std::int64_t workspace_bytes(const Program& program) {
  std::int64_t most = 0;
  for (const Launch& launch : program.launches) most = std::max(most, launch.facts.workspace_bytes);
  return most;
}

}  // namespace fusescope
