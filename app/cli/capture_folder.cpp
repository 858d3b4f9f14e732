#include "app/cli/capture_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "app/cli/capture_run.h"
#include "app/cli/terminal.h"
#include "app/core/apply/recorded_command.h"
#include "engine/support/error.h"

namespace fusescope::cli {
namespace {

bool holds_only(const std::string& folder, const std::vector<std::string>& files, std::error_code& error) {
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    std::error_code missing;
    const auto is_it = [&](const std::string& file) {
      return std::filesystem::equivalent(entry, file, missing);
    };
    if (std::ranges::none_of(files, is_it)) return false;
  }
  return true;
}

// PyTorch appends to its log, and an earlier run's graphs would be listed as this one's. The log and the
// runnable files hold environment variables, so the folder is the user's alone.
void make_empty_folder(const std::string& folder, const std::vector<std::string>& schedules) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && !holds_only(folder, schedules, error))
    throw UserError(folder + ": it is not empty; give -o a new folder");
  if (!error) std::filesystem::permissions(folder, std::filesystem::perms::owner_all, error);
  if (error) throw UserError(fmt::format("{}: cannot make the folder: {}", folder, error.message()));
}

// So that a copy of them is private too. The command's umask stays as it is, for the files of its own.
void make_private(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code gone;
  if (fs::is_symlink(path, gone)) return;
  fs::permissions(path, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove, gone);
  for (const fs::directory_entry& entry : fs::directory_iterator(path, gone)) make_private(entry.path());
}

void keep_command(const std::string& folder, const CaptureArguments& capture) {
  if (std::error_code missing; !std::filesystem::exists(folder + "/torch_compile_debug", missing)) return;
  try {
    record_command(folder, capture.command, capture.steps);
  } catch (const UserError& error) {
    print_warning(fmt::format("the command is not recorded for `apply`: {}", error.what()));
  }
}

}  // namespace

int capture_into(const std::string& folder, const CaptureArguments& capture, bool keep_stdout_clear) {
  std::error_code ignored;
  const bool is_ours = !std::filesystem::exists(folder, ignored);
  make_empty_folder(folder, capture.backend.value_or(BackendOptions()).schedules);
  const auto tidy = [&] {
    if (is_ours) std::filesystem::remove(folder, ignored);
  };
  try {
    const int status = run_captured(capture, folder, keep_stdout_clear);
    for (const char* written : {"/torch_logs.txt", "/torch_compile_debug"}) make_private(folder + written);
    keep_command(folder, capture);
    tidy();
    return status;
  } catch (const UserError&) {
    tidy();
    throw;
  }
}

}  // namespace fusescope::cli
