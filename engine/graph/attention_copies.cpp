#include "engine/graph/attention_copies.h"

#include <algorithm>
#include <set>

#include "engine/graph/attention.h"
#include "engine/graph/layout.h"

namespace fusescope {
namespace {

bool is_plain_copy(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  return node.op == Op::Pointwise && node.pointwise == Pointwise::Copy && node.write_steps == 0 &&
         graph[node.inputs[0]].type.dtype == node.type.dtype && !graph.calls[node.call.value()].foreach;
}

NodeId before_reshapes(const Graph& graph, NodeId node) {
  while (graph[node].op == Op::Reshape) node = graph[node].inputs[0];
  return node;
}

/// The Permute of a computed tensor whose elements `copy` only lays out in their new order.
std::optional<NodeId> transposition_before(const Graph& graph, NodeId copy) {
  if (!is_plain_copy(graph, copy) || !is_row_major(stored_type(graph[copy]))) return std::nullopt;
  const NodeId view = before_reshapes(graph, graph[copy].inputs[0]);
  if (graph[view].op != Op::Permute || graph[graph[view].inputs[0]].op != Op::Pointwise) return std::nullopt;
  return view;
}

bool have_same_elements(const StridedView& a, const StridedView& b) {
  if (a.offset != b.offset || a.type.shape != b.type.shape) return false;
  for (std::size_t axis = 0; axis < a.type.shape.size(); ++axis) {
    if (a.type.shape[axis] > 1 && a.type.strides[axis] != b.type.strides[axis]) return false;
  }
  return true;
}

class CopyAbsorber {
 public:
  explicit CopyAbsorber(const Graph& graph) : graph_(graph), users_(users_of(graph)) {
    for (const std::optional<NodeId>& output : graph.outputs) {
      if (output) returned_.insert(*output);
    }
    for (const Node& node : graph.nodes) {
      if (node.overwrites) overwritten_.insert(*node.overwrites);
    }
  }

  void absorb(Composite& composite) {
    AttentionArguments& call = composite.arguments;
    const std::set<NodeId> inside = nodes_inside(composite);
    const auto bypass = [&](NodeId& operand, bool may_share_heads) {
      operand = source_of(operand, inside, may_share_heads).value_or(operand);
    };
    bypass(call.query, false);
    // A backward would have to return a gradient for each repeat.
    bypass(call.key, !call.backward);
    bypass(call.value, !call.backward);
    if (call.backward) bypass(call.backward->grad_output, false);
    const std::size_t matrices = std::min<std::size_t>(composite.results.size(), call.backward ? 3 : 1);
    for (std::size_t i = 0; i < matrices; ++i) {
      std::optional<NodeId>& result = composite.results[i];
      if (!result) continue;
      result = transposed_copy_of(*result).value_or(*result);
      written_.insert(*result);
    }
  }

 private:
  std::set<NodeId> nodes_inside(const Composite& composite) const {
    const std::vector<NodeId> operands = operands_of(composite.arguments);
    std::set<NodeId> inside;
    std::vector<NodeId> pending;
    for (const std::optional<NodeId>& result : composite.results) {
      if (result) pending.push_back(*result);
    }
    while (!pending.empty()) {
      const NodeId node = pending.back();
      pending.pop_back();
      if (std::ranges::count(operands, node) == 0 && inside.insert(node).second)
        pending.insert(pending.end(), graph_[node].inputs.begin(), graph_[node].inputs.end());
    }
    return inside;
  }

  std::optional<NodeId> only_user(NodeId node) const {
    if (returned_.contains(node) || users_[node].size() != 1) return std::nullopt;
    return users_[node][0];
  }

  std::optional<NodeId> source_of(NodeId operand, const std::set<NodeId>& inside,
                                  bool may_share_heads) const {
    const Shape& shape = graph_[operand].type.shape;
    const NodeId copy = before_reshapes(graph_, operand);
    if (shape.size() != 4 || !is_plain_copy(graph_, copy) || written_.contains(copy) ||
        returned_.contains(operand) ||
        !std::ranges::all_of(users_[operand], [&](NodeId user) { return inside.contains(user); }))
      return std::nullopt;
    for (NodeId view = operand; view != copy; view = graph_[view].inputs[0]) {
      if (!only_user(graph_[view].inputs[0])) return std::nullopt;
    }
    std::optional<NodeId> source = graph_[copy].inputs[0];
    if (graph_[*source].type.shape != shape)
      source = may_share_heads ? before_repeats(*source, shape) : std::nullopt;
    return source && can_be_read(*source) ? source : std::nullopt;
  }

  // `repeated` is [batch, heads, repeats, length, width], as `shape` with its heads in groups.
  std::optional<NodeId> before_repeats(NodeId repeated, const Shape& shape) const {
    std::optional<StridedView> once = strided_view(graph_, repeated);
    if (!once || once->type.shape.size() != 5 || once->type.strides[2] != 0) return std::nullopt;
    once->type.shape.erase(once->type.shape.begin() + 2);
    once->type.strides.erase(once->type.strides.begin() + 2);
    if (once->type.shape != Shape{shape[0], once->type.shape[1], shape[2], shape[3]}) return std::nullopt;
    for (NodeId view = repeated; is_view(graph_[view].op);) {
      view = graph_[view].inputs[0];
      if (have_same_elements(strided_view(graph_, view).value(), *once)) return view;
    }
    return std::nullopt;
  }

  // The call would read it later than the copy did, so nothing opaque may write over it.
  bool can_be_read(NodeId source) const {
    const std::optional<StridedView> view = strided_view(graph_, source);
    if (!view || overwritten_.contains(view->base) || view->type.strides.back() != 1) return false;
    return view->type.shape.back() % kAttentionAlignment != 0 || has_aligned_rows(view->type, view->offset);
  }

  std::optional<NodeId> transposed_copy_of(NodeId result) const {
    const std::optional<NodeId> view = only_user(result);
    if (!view || graph_[*view].op != Op::Permute || graph_[*view].axes.size() != 4 ||
        graph_[*view].axes[3] != 3)
      return std::nullopt;
    std::optional<NodeId> copy = only_user(*view);
    while (copy && graph_[*copy].op == Op::Reshape) copy = only_user(*copy);
    return copy && transposition_before(graph_, *copy) == view ? copy : std::nullopt;
  }

  const Graph& graph_;
  const IdVector<NodeId, std::vector<NodeId>> users_;
  std::set<NodeId> returned_;
  std::set<NodeId> overwritten_;
  std::set<NodeId> written_;  ///< By earlier calls, which a later one must not read through.
};

}  // namespace

void absorb_copies_into_attention(Graph& graph) {
  if (std::ranges::none_of(graph.calls, [](const Call& call) { return call.composite.has_value(); })) return;
  CopyAbsorber absorber(graph);
  for (Call& call : graph.calls) {
    if (call.composite) absorber.absorb(*call.composite);
  }
}

TensorType written_type(const Graph& graph, NodeId result) {
  const std::optional<NodeId> view = transposition_before(graph, result);
  if (!view) return stored_type(graph[result]);
  const Node& permute = graph[*view];
  return dense(permute.type.dtype, graph[permute.inputs[0]].type.shape, permute.axes);
}

}  // namespace fusescope
