#include "engine/explain/work.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace fusescope {
namespace {

double elements_in(const Node& node) { return static_cast<double>(element_count(node.type)); }

double operations_in(Pointwise op) {
  if (op == Pointwise::Copy || op == Pointwise::Cast) return 0;
  return op == Pointwise::Fma || op == Pointwise::Cube ? 2 : 1;
}

/// For `needed` elements of the node's result.
double operations_in(const Graph& graph, const Node& node, double needed) {
  switch (node.op) {
    case Op::Pointwise: return needed * operations_in(node.pointwise);
    case Op::Matmul: return 2 * needed * static_cast<double>(graph[node.inputs[0]].type.shape.back());
    case Op::Scatter: return elements_in(graph[scatter_operands(node).index]);
    case Op::Reduce:
    case Op::Scan: return elements_in(graph[node.inputs[0]]);
    case Op::ListReduce: {
      double elements = 0;
      for (const NodeId input : node.inputs) elements += elements_in(graph[input]);
      return elements * (1 + operations_in(node.pointwise));
    }
    default: return 0;
  }
}

}  // namespace

std::vector<LaunchGroup> launch_groups(const Program& program) {
  std::vector<LaunchGroup> groups;
  for (int index = 0; index < std::ssize(program.launches); ++index) {
    const Launch& launch = program.launches[index];
    if (index == 0 || program.launches[index - 1].group != launch.group) groups.emplace_back();
    groups.back().launches.push_back(index);
    groups.back().nodes.insert(groups.back().nodes.end(), launch.nodes.begin(), launch.nodes.end());
  }
  for (LaunchGroup& group : groups) {
    std::ranges::sort(group.nodes);
    group.nodes.erase(std::ranges::unique(group.nodes).begin(), group.nodes.end());
  }
  return groups;
}

double operations_of(const Graph& graph, const Program& program, const LaunchGroup& group) {
  // Under a slice or a gather, a fused node is computed only for the elements that are picked.
  std::map<NodeId, double> asked;
  for (const int launch : group.launches) {
    for (const BufferId buffer : program.launches[launch].writes) {
      const NodeId stored = program.buffers[buffer].node;
      asked[stored] = elements_in(graph[stored]);
    }
  }
  double operations = 0;
  for (const NodeId id : std::views::reverse(group.nodes)) {
    const Node& node = graph[id];
    const double needed = std::min(asked[id], elements_in(node));
    operations += operations_in(graph, node, needed);
    const bool takes_all = node.op == Op::Reduce || is_barrier(node.op);
    for (const NodeId input : node.inputs) asked[input] += takes_all ? elements_in(graph[input]) : needed;
  }
  return operations;
}

}  // namespace fusescope
