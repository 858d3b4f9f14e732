#include "app/cli/capture_recorder.h"

#include <cstdlib>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/support/error.h"
#include "profiler/support/process.h"

namespace fusescope {

namespace embedded {
/// Each file's path under assets/capture, and its text.
std::vector<std::pair<std::string_view, std::string_view>> capture_files();
}  // namespace embedded

namespace cli {
namespace {

// Other machines of a job see the capture folder if they see anything. PYTHONPATH has no way to quote a
// colon.
std::filesystem::path make_recorder_folder(const std::filesystem::path& capture) {
  const bool has_colon = capture.string().find(':') != std::string::npos;
  std::string name = (has_colon ? std::filesystem::temp_directory_path() : capture) / ".recorder-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw UserError(
        fmt::format("{}: cannot make the folder: {}", name, std::generic_category().message(errno)));
  return name;
}

}  // namespace

InstalledRecorder::InstalledRecorder(const std::filesystem::path& capture, const CaptureArguments& arguments)
    : folder_(make_recorder_folder(capture)) {
  for (const auto& [name, text] : embedded::capture_files()) {
    const std::filesystem::path path = folder_ / name;
    std::error_code seen_below;
    std::filesystem::create_directories(path.parent_path(), seen_below);
    if (std::ofstream(path, std::ios::binary) << text << std::flush) continue;
    std::filesystem::remove_all(folder_, seen_below);
    throw UserError(path.string() + ": cannot write to it");
  }
  const std::string users_path = environment("PYTHONPATH");
  setenv("PYTHONPATH", (folder_.string() + (users_path.empty() ? "" : ":" + users_path)).c_str(), 1);
  setenv("FUSESCOPE_CAPTURE_DIR", capture.c_str(), 1);
  setenv("FUSESCOPE_CAPTURE_STEPS", std::to_string(arguments.steps).c_str(), 1);
}

InstalledRecorder::~InstalledRecorder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

}  // namespace cli
}  // namespace fusescope
