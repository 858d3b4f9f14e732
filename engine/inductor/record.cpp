#include "engine/inductor/record.h"

#include <fmt/core.h>

#include <array>
#include <set>

namespace fusescope::inductor {

std::string_view name_of(StepKind kind) {
  constexpr std::array<std::string_view, 4> kNames{"triton", "cpp", "extern", "triton"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string_view name_of(Evidence evidence) {
  constexpr std::array<std::string_view, 6> kNames{"unknown", "provenance", "fragment",
                                                   "log",     "buffers",    "order"};
  return kNames[static_cast<std::size_t>(evidence)];
}

std::string_view describe(Evidence evidence) {
  constexpr std::array<std::string_view, 6> kPhrases{"unknown",
                                                     "from the provenance file",
                                                     "from its graph fragment",
                                                     "from the fusion log",
                                                     "inferred from its buffers",
                                                     "inferred from the order of the calls"};
  return kPhrases[static_cast<std::size_t>(evidence)];
}

IdVector<NodeId, std::vector<int>> steps_by_node(const Graph& graph, const Record& record) {
  IdVector<NodeId, std::vector<int>> steps(graph.nodes.size());
  for (int step = 0; step < std::ssize(record.steps); ++step) {
    if (record.steps[step].assists) continue;
    for (const NodeId node : record.steps[step].nodes) steps[node].push_back(step);
  }
  return steps;
}

std::vector<std::string> names_of(const Graph& graph, const std::vector<NodeId>& nodes) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const NodeId id : nodes) {
    const std::string& name = graph[id].call ? graph.calls[*graph[id].call].name : graph[id].name;
    if (seen.insert(name).second) names.push_back(name);
  }
  return names;
}

std::string describe(const Graph& graph, const Storage& storage) {
  if (!storage.node || graph[*storage.node].name == storage.name) return storage.name;
  return fmt::format("{} ({})", graph[*storage.node].name, storage.name);
}

}  // namespace fusescope::inductor
