#pragma once

#include <string>

#include "app/cli/arguments.h"

namespace fusescope::cli {

/// Runs the command so that torch.compile leaves its debug folders and its log under `folder`, which exists,
/// and the recorder its measurements. The command keeps the terminal, but for the log lines that were turned
/// on here, and gets any Ctrl-C. Returns its exit status as a shell gives it. Throws UserError when it cannot
/// be started.
int run_captured(const CaptureArguments& capture, const std::string& folder, bool keep_stdout_clear);

}  // namespace fusescope::cli
