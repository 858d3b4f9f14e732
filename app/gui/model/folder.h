#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace fusescope::gui {

struct FolderEntry {
  std::string name;
  bool is_folder = false;
  std::int64_t bytes = 0;
};

struct Folder {
  std::filesystem::path path;
  std::vector<FolderEntry> entries;  ///< Folders first, then by name.
  std::string error;                 ///< Why it could not be read.
};

Folder read_folder(const std::filesystem::path& path);

/// What a typed path means: absolute, and with "~" and ".." resolved. A final slash is kept.
std::filesystem::path resolve_typed(const std::string& typed, const std::filesystem::path& base);

}  // namespace fusescope::gui
