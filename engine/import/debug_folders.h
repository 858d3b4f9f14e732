#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace fusescope {

/// The folder that TORCH_COMPILE_DEBUG writes for one graph, such as "model__0_backward_3.1".
struct GraphFolder {
  std::filesystem::path path;
  std::string title;  ///< Its name, after its run's when there are several runs.
};

/// The file to read of one graph's folder: the graph as Inductor scheduled it, when that is there.
std::optional<std::filesystem::path> graph_file_in(const std::filesystem::path& folder);

/// The graphs' folders under a capture, a torch_compile_debug folder or a run, in the order they were
/// compiled. A graph's own folder lists itself. Throws UserError for a folder with too much in it to search.
std::vector<GraphFolder> list_graph_folders(const std::filesystem::path& folder);

}  // namespace fusescope
