#pragma once

#include <string>
#include <string_view>

#include "engine/graph/graph.h"

namespace fusescope::fx {

/// Reads annotated FX text, as `print_readable` and tlparse write it. Throws UserError.
[[nodiscard]] Graph read_graph(std::string_view content, const std::string& file);

}  // namespace fusescope::fx
