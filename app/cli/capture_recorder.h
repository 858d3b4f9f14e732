#pragma once

#include <filesystem>

#include "app/cli/arguments.h"

namespace fusescope::cli {

/// While this lives, every Python that is started loads the recorder of assets/capture, which measures steps
/// into `capture`, with the arguments' steps and back end. Throws UserError when its files cannot be written.
class InstalledRecorder {
 public:
  InstalledRecorder(const std::filesystem::path& capture, const CaptureArguments& arguments);
  ~InstalledRecorder();
  InstalledRecorder(const InstalledRecorder&) = delete;
  InstalledRecorder& operator=(const InstalledRecorder&) = delete;

 private:
  std::filesystem::path folder_;
};

}  // namespace fusescope::cli
