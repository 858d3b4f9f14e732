#include "app/core/attribution/launches.h"

#include <map>
#include <utility>

#include "engine/inductor/folder.h"
#include "engine/inductor/scan.h"
#include "engine/lower/region.h"
#include "engine/support/scan.h"

namespace fusescope::step {
namespace {

Family family_of_op(std::string_view callee, std::string_view op) {
  if (has(callee, "c10d")) return Family::Collective;
  if (has(op, "attention")) return Family::Attention;
  if (has(op, "convolution")) return Family::Convolution;
  return op.ends_with("mm") || has(op, "mm_") || has(op, "linear") ? Family::Matmul : Family::Other;
}

GraphLaunch launch_of(const inductor::Step& step, int index) {
  if (step.kind != inductor::StepKind::Extern)
    return {.name = std::string(before(step.name, " loop ")), .family = Family::Generated, .step = index};
  const std::string op = bare_op(step.name);
  return {.name = op, .family = family_of_op(step.name, op), .step = index};
}

std::vector<GraphLaunch> inductors_launches(const std::vector<inductor::Step>& steps) {
  std::vector<GraphLaunch> launches;
  for (int index = 0; index < std::ssize(steps); ++index) {
    if (index == 0 || steps[index].line != steps[index - 1].line)
      launches.push_back(launch_of(steps[index], index));
    GraphLaunch& launch = launches.back();
    if (steps[index].assists && !launch.nodes.empty()) continue;
    if (std::exchange(launch.assists, steps[index].assists)) launch.nodes.clear();
    for (const NodeId node : steps[index].nodes) insert(launch.nodes, node);
  }
  return launches;
}

Family family_of_nodes(const Graph& graph, const std::vector<NodeId>& nodes) {
  for (const NodeId node : nodes) {
    const std::string& target = graph.calls[graph[node].call.value()].target;
    if (const Family family = family_of_op(target, bare_op(target)); family != Family::Other) return family;
  }
  return Family::Other;
}

std::vector<GraphLaunch> our_launches(const Graph& graph, const std::vector<trace::BackendLaunch>& recorded) {
  std::map<std::string_view, std::vector<NodeId>> nodes_of_call;
  for (const NodeId node : graph.nodes.ids()) {
    if (const auto call = graph[node].call) nodes_of_call[graph.calls[*call].name].push_back(node);
  }
  std::vector<GraphLaunch> launches;
  for (const trace::BackendLaunch& each : recorded) {
    GraphLaunch& launch = launches.emplace_back();
    launch.name = each.by == "inductor" ? bare_op(each.name) : each.name;
    for (const std::string& name : each.nodes) {
      for (const NodeId node : nodes_of_call[name]) insert(launch.nodes, node);
    }
    launch.family = each.by == "fusescope" ? Family::Generated : family_of_nodes(graph, launch.nodes);
  }
  return launches;
}

std::set<std::int64_t> sizes_near(const Graph& graph, const std::vector<NodeId>& nodes) {
  std::set<std::int64_t> sizes;
  for (const NodeId node : nodes) {
    sizes.insert(element_count(graph[node].type));
    for (const NodeId input : graph[node].inputs)
      sizes.insert({element_count(graph[input].type), element_count(graph[base_of(graph, input)].type)});
  }
  return sizes;
}

}  // namespace

std::string bare_op(std::string_view name) {
  std::string_view op = has(name, "::") ? after(name, "::") : inductor::op_name(name);
  if (op.ends_with('_')) op.remove_suffix(1);
  return std::string(op == "bias_addmm" ? "addmm" : op);
}

std::vector<GraphLaunch> launches_of(const StepGraph& graph) {
  const Document* document = graph.document.get();
  if (document == nullptr || !document->debug) return {};
  std::vector<GraphLaunch> launches = graph.is_ours() ? our_launches(*document->graph, graph.our_launches)
                                                      : inductors_launches(document->debug->record.steps);
  std::vector<std::vector<NodeId>> nodes;
  for (const GraphLaunch& launch : launches)
    nodes.push_back(launch.assists ? std::vector<NodeId>() : launch.nodes);
  const std::vector<Demand> demands = demands_of(*document->graph, nodes);
  for (std::size_t i = 0; i < launches.size(); ++i) {
    launches[i].demand = demands[i];
    launches[i].sizes = sizes_near(*document->graph, nodes[i]);
  }
  return launches;
}

}  // namespace fusescope::step
