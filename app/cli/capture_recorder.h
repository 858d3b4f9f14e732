#pragma once

#include <filesystem>

namespace fusescope::cli {

/// While this lives, every Python that is started loads the recorder of assets/capture, which measures steps
/// into `capture`. If `steps` is not 0, the recorder ends the job after profiling that many. Throws UserError
/// when its files cannot be written.
class InstalledRecorder {
 public:
  InstalledRecorder(const std::filesystem::path& capture, int steps);
  ~InstalledRecorder();
  InstalledRecorder(const InstalledRecorder&) = delete;
  InstalledRecorder& operator=(const InstalledRecorder&) = delete;

 private:
  std::filesystem::path folder_;
};

}  // namespace fusescope::cli
