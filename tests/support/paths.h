#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace fusescope::testing {

/// A path in the source tree. $FUSESCOPE_SOURCE_DIR names the tree when the tests were built elsewhere.
std::filesystem::path source_path(const std::string& relative);

/// One of the built programs, such as "fusescope-worker".
std::filesystem::path program_path(const std::string& name);

/// The graphs in tests/data/`folder`, by name without ".fx.txt", sorted.
std::vector<std::string> graph_names(const std::string& folder);

/// A new empty folder, removed with all it holds when this goes out of scope.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  /// Creates the file `name` here and returns its path.
  std::filesystem::path write(const std::string& name, const std::string& content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace fusescope::testing
