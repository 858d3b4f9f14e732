#include "engine/import/debug_folders.h"

#include <algorithm>
#include <cstdlib>

namespace fusescope {
namespace {

// From a capture: torch_compile_debug/run_X/torchinductor/GRAPH.
constexpr int kDeepestGraphFolder = 4;

void find_graph_folders(const std::filesystem::path& folder, int depth, std::vector<GraphFolder>& found) {
  if (graph_file_in(folder)) return found.push_back({folder, folder.filename()});
  if (depth == kDeepestGraphFolder) return;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (entry.is_directory(unreadable)) find_graph_folders(entry.path(), depth + 1, found);
  }
}

// The name ends in a count of the run's graphs.
long compile_order(const std::filesystem::path& folder) {
  const std::string count = folder.extension();
  return count.empty() ? 0 : std::strtol(count.c_str() + 1, nullptr, 10);
}

}  // namespace

std::optional<std::filesystem::path> graph_file_in(const std::filesystem::path& folder) {
  std::error_code missing;
  for (const char* name : {"fx_graph_transformed.py", "fx_graph_readable.py", "fx_graph_runnable.py"}) {
    if (std::filesystem::exists(folder / name, missing)) return folder / name;
  }
  return std::nullopt;
}

std::vector<GraphFolder> list_graph_folders(const std::filesystem::path& folder) {
  std::vector<GraphFolder> found;
  find_graph_folders(folder, 0, found);
  std::ranges::sort(found, {}, [](const GraphFolder& each) {
    return std::tuple(each.path.parent_path(), compile_order(each.path), each.title);
  });
  if (found.empty() || found.front().path.parent_path() == found.back().path.parent_path()) return found;
  for (GraphFolder& each : found) {
    std::filesystem::path run = each.path.parent_path();
    if (run.filename() == "torchinductor") run = run.parent_path();
    each.title = run.filename() / each.title;
  }
  return found;
}

}  // namespace fusescope
