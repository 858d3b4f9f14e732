#include "engine/import/debug_folders.h"
#include "engine/support/limits.h"

#include <algorithm>
#include <cstdlib>

namespace fusescope {
namespace {

// From a capture: torch_compile_debug/run_X/torchinductor/GRAPH.
constexpr int kDeepestGraphFolder = 4;

struct FolderSearch {
  std::string top;
  std::vector<GraphFolder> found;
  int entries = 0;

  void visit(const std::filesystem::path& folder, int depth) {
    if (graph_file_in(folder)) return found.push_back({folder, folder.filename()});
    if (depth == kDeepestGraphFolder) return;
    std::error_code unreadable;
    for (std::filesystem::directory_iterator entry(folder, unreadable), end; entry != end;
         entry.increment(unreadable)) {
      limits::kFolderEntries.check(++entries, top);
      if (entry->is_directory(unreadable)) visit(entry->path(), depth + 1);
    }
  }
};

// The name ends in a count of the run's graphs.
long compile_order(const std::filesystem::path& folder) {
  const std::string count = folder.extension();
  return count.empty() ? 0 : std::strtol(count.c_str() + 1, nullptr, 10);
}

}  // namespace

std::optional<std::filesystem::path> graph_file_in(const std::filesystem::path& folder) {
  std::error_code missing;
  for (const char* name : {"fx_graph_transformed.py", "fx_graph_readable.py", "fx_graph_runnable.py"}) {
    if (std::filesystem::is_regular_file(folder / name, missing)) return folder / name;
  }
  return std::nullopt;
}

std::vector<GraphFolder> list_graph_folders(const std::filesystem::path& folder) {
  FolderSearch search{.top = folder};
  search.visit(folder, 0);
  std::vector<GraphFolder> found = std::move(search.found);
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
