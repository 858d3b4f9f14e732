#pragma once

#include <string>
#include <string_view>

#include "engine/import/import.h"

namespace fusescope::fx {

/// Reads annotated FX text, as `print_readable` and tlparse write it. Throws UserError.
[[nodiscard]] Imported read_graph(std::string_view content, const std::string& file,
                                  const ImportOptions& options);

}  // namespace fusescope::fx
