#include "app/core/step/origin.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "engine/inductor/scan.h"
#include "engine/lower/region.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::step {
namespace {

constexpr std::size_t kOpsInDescription = 6;

// A call outweighs a reduction, that any arithmetic, and that a copy. The largest of a kind comes first.
auto weight_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const bool only_moves =
      node.op != Op::Pointwise || node.pointwise == Pointwise::Copy || node.pointwise == Pointwise::Cast;
  const bool reduces = node.op == Op::Reduce || node.op == Op::Scatter;
  const NodeId largest = node.op == Op::Reduce ? node.inputs[0] : id;
  return std::tuple(is_barrier(node.op), element_count(graph[largest].type), reduces, !only_moves, id);
}

// The call of the heaviest node that has `field`.
template <typename Has>
const Call* heaviest_call(const Graph& graph, const std::vector<NodeId>& nodes, const Has& has_field) {
  std::optional<NodeId> best;
  for (const NodeId node : nodes) {
    if (!graph[node].call || is_view(graph[node].op) || !has_field(graph.calls[*graph[node].call])) continue;
    if (!best || weight_of(graph, node) > weight_of(graph, *best)) best = node;
  }
  return best ? &graph.calls[*graph[*best].call] : nullptr;
}

// "mm" for "aten.mm.default".
std::string op_of(const Call& call) {
  std::string_view op = inductor::op_name(call.target);
  if (op == "convert_element_type") op = "cast";
  return std::string(op.substr(std::min(op.find_first_not_of('_'), op.size())));
}

// The first two that the call was passed. Its own nodes may have unfolded or widened them.
std::vector<std::string> operand_types(const Graph& graph, const std::vector<NodeId>& nodes) {
  std::vector<NodeId> operands;
  const NodeId heaviest =
      *std::ranges::max_element(nodes, {}, [&](NodeId node) { return weight_of(graph, node); });
  if (const Composite* attention = attention_in(graph, nodes)) {
    operands = {attention->arguments.query, attention->arguments.key};
  } else if (graph[heaviest].op == Op::Matmul) {
    operands = graph[heaviest].inputs;
  } else {
    operands = region_of(graph, {heaviest}, [&](NodeId node) {
                 return graph[node].call != graph[heaviest].call;
               }).leaves;
    std::ranges::stable_sort(operands, std::greater(),
                             [&](NodeId node) { return element_count(graph[node].type); });
  }
  std::vector<std::string> types;
  for (const NodeId operand : operands | std::views::take(2)) types.push_back(to_string(graph[operand].type));
  types.erase(std::ranges::unique(types).begin(), types.end());
  return types;
}

}  // namespace

Origin origin_of(const Report& report, int graph, std::vector<NodeId> nodes) {
  const Graph& whole = *report.graphs[graph].document->graph;
  Origin origin{.graph = graph, .nodes = std::move(nodes)};
  const Call* placed =
      heaviest_call(whole, origin.nodes, [](const Call& call) { return !call.source.file.empty(); });
  if (placed != nullptr) origin.source = placed->source;
  const Call* owned =
      heaviest_call(whole, origin.nodes, [](const Call& call) { return !call.module.empty(); });
  if (owned != nullptr) origin.module = owned->module;
  return origin;
}

std::string describe_nodes(const Graph& graph, const std::vector<NodeId>& nodes, bool is_call) {
  const Call* heaviest = heaviest_call(graph, nodes, [](const Call&) { return true; });
  if (heaviest == nullptr) return {};
  std::vector<std::string> parts;
  if (is_call) {
    parts = operand_types(graph, nodes);
    const Composite* attention = attention_in(graph, nodes);
    const std::string op = attention == nullptr            ? op_of(*heaviest)
                           : attention->arguments.backward ? "attention backward"
                                                           : "attention";
    return fmt::format("{} {}", op, join(parts, ", "));
  }
  for (const NodeId node : nodes) {
    if (!graph[node].call || is_view(graph[node].op)) continue;
    const std::string op = op_of(graph.calls[*graph[node].call]);
    if (std::ranges::count(parts, op) == 0) parts.push_back(op);
  }
  const auto is_plumbing = [](const std::string& op) { return is_among(op, "cast clone full iota"); };
  if (!std::ranges::all_of(parts, is_plumbing)) std::erase_if(parts, is_plumbing);
  return abridged(std::move(parts), kOpsInDescription);
}

const Composite* attention_in(const Graph& graph, const std::vector<NodeId>& nodes) {
  for (const NodeId node : nodes) {
    if (!graph[node].call || graph[node].op != Op::Matmul) continue;
    if (const std::optional<Composite>& composite = graph.calls[*graph[node].call].composite)
      return &*composite;
  }
  return nullptr;
}

}  // namespace fusescope::step
