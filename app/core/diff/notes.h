#pragma once

#include <string>
#include <vector>

#include "app/core/diff/diff.h"

namespace fusescope::diff {

/// Sentences on what limits the comparison, and then the reports' own notes.
std::vector<std::string> notes_on(const Diff& diff);

}  // namespace fusescope::diff
