#pragma once

#include <string_view>

#include "engine/graph/graph.h"

namespace fusescope {

/// The innermost frame of a Python stack trace that is outside PyTorch, or else the innermost of all.
SourceLine source_in_trace(std::string_view trace);

}  // namespace fusescope
