#pragma once

#include <string>
#include <string_view>

#include "engine/graph/graph.h"

namespace fusescope {

/// Reads the graph in a file. Throws UserError with the file, the line and the cause.
[[nodiscard]] Graph load_graph(const std::string& path);

/// The same for a file's content; `file` names it in errors.
[[nodiscard]] Graph parse_graph(std::string_view content, const std::string& file);

}  // namespace fusescope
