#include "engine/graph/staged_reductions.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "engine/graph/node_names.h"
#include "engine/graph/renumber.h"

namespace fusescope {
namespace {

// In elements. Longer runs fill the sectors that they lie in.
constexpr std::int64_t kLongestShortRun = 48;
constexpr std::int64_t kLeastRuns = 64;
// Fewer elements take no longer than the launches that staging adds.
constexpr std::int64_t kLeastStaged = 1 << 21;

/// The reduced axes beyond the innermost run, if the reduction is worth staging. Otherwise none.
std::vector<int> outer_axes(const Graph& graph, const Node& reduction) {
  if (reduction.op != Op::Reduce || !is_float(reduction.type.dtype)) return {};
  const TensorType& operand = graph[reduction.inputs[0]].type;
  if (element_count(operand) < kLeastStaged || may_overlap(operand)) return {};
  std::vector<int> outer;
  std::int64_t run = 1;
  std::int64_t runs = 1;
  bool is_past_run = false;
  const std::vector<int> order = axis_order(operand);
  for (const int axis : std::views::reverse(order)) {
    if (!std::ranges::binary_search(reduction.axes, axis)) {
      is_past_run |= operand.shape[axis] > 1;
      continue;
    }
    (is_past_run ? runs : run) *= operand.shape[axis];
    if (is_past_run) outer.push_back(axis);
  }
  if (run == 1 || run > kLongestShortRun || runs < kLeastRuns) return {};
  std::ranges::sort(outer);
  return outer;
}

class ReductionStager {
 public:
  explicit ReductionStager(Graph graph) : graph_(std::move(graph)), users_(users_of(graph_)) {
    for (const std::optional<NodeId>& output : graph_.outputs) {
      if (output) users_[*output].push_back(*output);
    }
  }

  Graph run() && {
    for (const NodeId id : graph_.nodes.ids()) {
      if (const std::vector<int> outer = outer_axes(graph_, graph_[id]); !outer.empty()) stage(id, outer);
      order_.push_back(id);
    }
    return renumbered(std::move(graph_), order_);
  }

 private:
  NodeId add(Node node, NodeId owner, std::string_view role) {
    node.name = name_within(graph_[owner].name, role);
    node.call = graph_[owner].call;
    return order_.emplace_back(graph_.nodes.add(std::move(node)));
  }

  NodeId add_like(NodeId owner, std::vector<NodeId> inputs) {
    Node node = graph_[owner];
    node.inputs = std::move(inputs);
    return add(std::move(node), owner, "outer");
  }

  NodeId reduce_outer(NodeId reduction, NodeId terms, const std::vector<int>& outer) {
    Shape shape = graph_[terms].type.shape;
    for (const int axis : outer) shape[axis] = 1;
    const DType dtype = compute_type(graph_[reduction].type.dtype);
    return add({.op = Op::Reduce,
                .inputs = {terms},
                .type = dense(dtype, shape, axis_order(graph_[terms].type)),
                .reduction = graph_[reduction].reduction,
                .axes = outer},
               reduction, "outer");
  }

  bool is_only_for_one(NodeId id, Pointwise op) const {
    return graph_[id].op == Op::Pointwise && graph_[id].pointwise == op && users_[id].size() == 1;
  }

  /// Whether it sums the squared distances of some terms from their staged mean.
  bool is_variance(const Node& sum) const {
    if (sum.reduction != Reduction::Sum || !is_only_for_one(sum.inputs[0], Pointwise::Square)) return false;
    const NodeId difference = graph_[sum.inputs[0]].inputs[0];
    const std::vector<NodeId>& operands = graph_[difference].inputs;
    if (!is_only_for_one(difference, Pointwise::Sub) || operands.size() != 2 ||
        !staged_.contains(operands[1]))
      return false;
    const Node& mean = graph_[operands[1]];
    const Node& outer_mean = graph_[mean.inputs[0]];
    return mean.reduction == Reduction::Mean && mean.axes == sum.axes &&
           outer_mean.inputs[0] == operands[0] && mean.type.shape.size() == outer_mean.type.shape.size() &&
           outer_mean.type.dtype == graph_[difference].type.dtype &&
           axis_order(graph_[operands[0]].type) == axis_order(graph_[sum.inputs[0]].type);
  }

  // Squares about each part's own mean need no second pass. Those of the parts' means make up the rest.
  NodeId squares_of_parts(NodeId sum, const std::vector<int>& outer) {
    const NodeId square = graph_[sum].inputs[0];
    const NodeId difference = graph_[square].inputs[0];
    const NodeId terms = graph_[difference].inputs[0];
    const NodeId means = graph_[graph_[difference].inputs[1]].inputs[0];
    const NodeId within = reduce_outer(sum, add_like(square, {add_like(difference, {terms, means})}), outer);
    const TensorType type = graph_[means].type;
    graph_.nodes[difference].inputs[0] = means;
    graph_.nodes[difference].type = graph_.nodes[square].type = type;
    const std::int64_t count = element_count(graph_[terms].type) / element_count(type);
    return add({.op = Op::Pointwise,
                .inputs = {square, within},
                .type = type,
                .pointwise = Pointwise::Fma,
                .operand_type = type.dtype,
                .literals = {std::nullopt, static_cast<double>(count), std::nullopt}},
               sum, "parts");
  }

  void stage(NodeId id, const std::vector<int>& outer) {
    const NodeId parts =
        is_variance(graph_[id]) ? squares_of_parts(id, outer) : reduce_outer(id, graph_[id].inputs[0], outer);
    graph_.nodes[id].inputs[0] = parts;
    staged_.insert(id);
  }

  Graph graph_;
  IdVector<NodeId, std::vector<NodeId>> users_;  ///< An output is its own user.
  std::set<NodeId> staged_;
  std::vector<NodeId> order_;
};

}  // namespace

Graph with_staged_reductions(Graph graph) {
  if (std::ranges::all_of(graph.nodes, [&](const Node& node) { return outer_axes(graph, node).empty(); }))
    return graph;
  return ReductionStager(std::move(graph)).run();
}

}  // namespace fusescope
