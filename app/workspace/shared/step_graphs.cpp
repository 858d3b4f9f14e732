#include "app/workspace/shared/step_graphs.h"

#include <algorithm>
#include <filesystem>
#include <set>

namespace fusescope {

std::optional<int> position_in(const step::Report& report, const Document& document) {
  const auto found = std::ranges::find_if(report.graphs, [&](const step::StepGraph& each) {
    std::error_code missing;
    // A log holds several graphs, and a debug folder's file only one.
    return each.document &&
           (each.document->debug || each.document->report.chosen == document.report.chosen) &&
           std::filesystem::equivalent(each.document->graph->file, document.graph->file, missing);
  });
  if (found == report.graphs.end()) return std::nullopt;
  return static_cast<int>(found - report.graphs.begin());
}

std::vector<NodeId> nodes_in(const Graph& graph, const step::Report& report, const step::Origin& origin) {
  if (!origin.graph || !report.graphs[*origin.graph].document) return {};
  const Graph& theirs = *report.graphs[*origin.graph].document->graph;
  std::set<std::string_view> names;
  for (const NodeId node : origin.nodes) names.insert(theirs[node].name);
  std::vector<NodeId> nodes = graph.nodes.ids();
  std::erase_if(nodes, [&](NodeId node) { return !names.contains(graph[node].name); });
  return nodes;
}

bool can_apply(const Snapshot& snapshot) {
  const std::optional<StepState>& step = snapshot.step;
  return step && step->report && step->report->figures == step::Figures::PyTorch &&
         step->source.trace.empty();
}

OpenOptions on_device_of(OpenOptions options, const OpenOptions& current) {
  options.device = current.device;
  options.ranks = current.ranks;
  options.cache = current.cache;
  options.store = current.store;
  options.workers = current.workers;
  return options;
}

}  // namespace fusescope
