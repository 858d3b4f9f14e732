#include "app/gui/model/folder.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>

namespace fusescope::gui {

Folder read_folder(const std::filesystem::path& path) {
  Folder folder{.path = path};
  std::error_code error;
  for (std::filesystem::directory_iterator at(path, error), end; !error && at != end; at.increment(error)) {
    std::error_code unreadable;
    const bool is_folder = at->is_directory(unreadable);
    const std::uintmax_t bytes = is_folder ? 0 : at->file_size(unreadable);
    folder.entries.push_back(
        {at->path().filename(), is_folder, unreadable ? 0 : static_cast<std::int64_t>(bytes)});
  }
  if (error) folder.error = error.message();
  std::ranges::sort(folder.entries, [](const FolderEntry& a, const FolderEntry& b) {
    return std::tie(b.is_folder, a.name) < std::tie(a.is_folder, b.name);
  });
  return folder;
}

std::filesystem::path resolve_typed(const std::string& typed, const std::filesystem::path& base) {
  const char* home = std::getenv("HOME");
  const bool from_home = home != nullptr && (typed == "~" || typed.starts_with("~/"));
  std::error_code error;
  return std::filesystem::absolute(base / (from_home ? home + typed.substr(1) : typed), error)
      .lexically_normal();
}

}  // namespace fusescope::gui
