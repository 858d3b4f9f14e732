#pragma once

#include <string>

#include "app/cli/arguments.h"

namespace fusescope::cli {

/// Makes the folder, runs the command as run_captured does, and records it there. Returns its exit status. A
/// folder that stays empty is not left behind. Throws UserError.
int capture_into(const std::string& folder, const CaptureArguments& capture, bool keep_stdout_clear);

}  // namespace fusescope::cli
