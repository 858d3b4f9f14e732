#include "tests/support/paths.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>

namespace fusescope::testing {

namespace fs = std::filesystem;

fs::path source_path(const std::string& relative) {
  const char* moved = std::getenv("FUSESCOPE_SOURCE_DIR");
  return fs::path(moved != nullptr ? moved : SOURCE_DIR) / relative;
}

fs::path program_path(const std::string& name) {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "bin" / name;
}

std::vector<std::string> graph_names(const std::string& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(source_path("tests/data/" + folder))) {
    if (entry.path().string().ends_with(".fx.txt")) names.push_back(entry.path().stem().stem());
  }
  std::ranges::sort(names);
  return names;
}

TempDir::TempDir() {
  std::string pattern = fs::temp_directory_path() / "fusescope-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TempDir::write(const std::string& name, const std::string& content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

}  // namespace fusescope::testing
