#include "app/cli/step_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "engine/support/error.h"

namespace fusescope::cli {

OpenOptions with_one_graph(OpenOptions options) {
  if (std::error_code missing; std::filesystem::is_directory(options.graph, missing)) {
    options.graph = open_document(options).graph->file;
    options.graph_index.reset();
  }
  return options;
}

void check_dims_are_used(const std::vector<std::string>& dims,
                         std::initializer_list<const step::Report*> reports) {
  for (const std::string& dim : dims) {
    const auto uses = [&](const step::StepGraph& graph) {
      return std::ranges::count(graph.open.dims, dim) > 0;
    };
    const auto has_user = [&](const step::Report* report) {
      return std::ranges::any_of(report->graphs, uses);
    };
    if (std::ranges::none_of(reports, has_user))
      throw UserError(fmt::format("--dim {}: no graph has that symbol", dim));
  }
}

}  // namespace fusescope::cli
