#include "engine/graph/convolution_layouts.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "engine/graph/convolution_node.h"
#include "engine/graph/layout.h"
#include "engine/graph/node_names.h"
#include "engine/graph/renumber.h"

namespace fusescope {
namespace {

/// What the readers of a node ask of the memory that it lies in.
enum class Promise : std::uint8_t { None, BlasMatrix, SameStrides };

/// Where a node's layout comes from. A result follows the operand with the greatest.
enum class LayoutSource : std::uint8_t { Nothing, Memory, Convolution };

/// The axes that a reduction keeps, in the order that they have in its operand.
std::vector<int> order_after_reducing(const Node& reduction, const TensorType& operand) {
  std::vector<int> order = axis_order(operand);
  if (reduction.type.shape.size() == order.size()) return order;
  std::erase_if(order, [&](int axis) { return std::ranges::binary_search(reduction.axes, axis); });
  for (int& axis : order)
    axis -= static_cast<int>(std::ranges::lower_bound(reduction.axes, axis) - reduction.axes.begin());
  return order;
}

/// An index with several axes repeats the table along all but the first, and they stay together.
std::vector<int> order_after_gathering(const TensorType& table) {
  Shape strides = table.strides;
  for (std::size_t axis = 1; axis < strides.size(); ++axis) {
    if (strides[axis] == 0 || table.shape[axis] == 1) strides[axis] = strides[axis - 1];
  }
  std::vector<int> order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int axis) { return strides[axis]; });
  return order;
}

/// The layout of the node under the views of `id` that gives `id` the layout `wanted`, if there is one.
std::optional<TensorType> layout_under_views(const Graph& graph, NodeId id, TensorType wanted) {
  for (; is_view(graph[id].op); id = graph[id].inputs[0]) {
    const Node& view = graph[id];
    if (view.op != Op::Reshape && view.op != Op::Permute) return std::nullopt;
    Node inverse{.op = view.op, .type = graph[view.inputs[0]].type, .axes = view.axes};
    for (int axis = 0; axis < std::ssize(view.axes); ++axis) inverse.axes[view.axes[axis]] = axis;
    const std::optional<StridedView> window = apply_view(inverse, {.type = wanted});
    if (!window) return std::nullopt;
    wanted = window->type;
  }
  return dense(wanted.dtype, wanted.shape, axis_order(wanted));
}

class LayoutChooser {
 public:
  explicit LayoutChooser(Graph graph)
      : graph_(std::move(graph)),
        ids_(graph_.nodes.ids()),
        users_(users_of(graph_)),
        promises_(ids_.size(), Promise::None),
        is_near_(ids_.size(), false),
        is_moved_(ids_.size(), false),
        sources_(ids_.size(), LayoutSource::Memory) {}

  Graph run() && {
    find_promises();
    choose_formats();
    find_neighbours();
    find_saved_activations();
    for (const NodeId id : ids_) {
      read_copies_of_saved(id);
      if (is_view(graph_[id].op)) {
        follow_operand(id);
      } else if (graph_[id].op == Op::Convolution) {
        lay_out_convolution(id);
      } else if (is_free(id)) {
        lay_out_generated(id);
      }
      order_.push_back(id);
    }
    return renumbered(std::move(graph_), order_);
  }

 private:
  bool is_in_composite(NodeId id) const {
    return graph_[id].call && graph_.calls[*graph_[id].call].composite.has_value();
  }

  /// Whether a generated kernel stores it, in whichever layout it has.
  bool is_free(NodeId id) const {
    const Op op = graph_[id].op;
    return op != Op::Input && op != Op::Update && !is_view(op) && !is_barrier(op) && !is_in_composite(id);
  }

  Promise promise_to(NodeId reader) const {
    const Op op = graph_[reader].op;
    if (is_in_composite(reader)) return Promise::SameStrides;
    if (op == Op::Matmul) return Promise::BlasMatrix;
    return is_barrier(op) && op != Op::Convolution ? Promise::SameStrides : Promise::None;
  }

  void find_promises() {
    for (const NodeId id : ids_) {
      for (const NodeId user : users_[id]) promises_[id] = std::max(promises_[id], promise_to(user));
    }
    for (const std::optional<NodeId>& output : graph_.outputs) {
      if (output) promises_[*output] = Promise::SameStrides;
    }
  }

  /// Whether `id` and the views of it keep their promises if it lies at `after` and no longer at `before`.
  bool keeps_promises(NodeId id, const std::optional<StridedView>& before,
                      const std::optional<StridedView>& after) const {
    for (std::vector pending{std::tuple(id, before, after)}; !pending.empty();) {
      const auto [node, was, is] = std::move(pending.back());
      pending.pop_back();
      if (!was) continue;
      const bool is_same = is && is->offset == was->offset && lie_alike(is->type, was->type);
      const bool is_matrix = promises_[node] == Promise::BlasMatrix && is && is_blas_matrix(is->type);
      if (promises_[node] != Promise::None && !is_same && !is_matrix) return false;
      for (const NodeId user : users_[node]) {
        if (!is_view(graph_[user].op)) continue;
        pending.emplace_back(user, apply_view(graph_[user], *was),
                             is ? apply_view(graph_[user], *is) : std::nullopt);
      }
    }
    return true;
  }

  bool may_lie_as(NodeId id, const TensorType& layout) const {
    return keeps_promises(id, StridedView{.type = stored_type(graph_[id])}, StridedView{.type = layout});
  }

  /// Whether `reader` may take a copy in place of its operand.
  bool may_read(NodeId reader, const TensorType& operand, const TensorType& copy) const {
    const Node& node = graph_[reader];
    if (promise_to(reader) != Promise::None) return false;
    return !is_view(node.op) ||
           keeps_promises(reader, apply_view(node, {.type = operand}), apply_view(node, {.type = copy}));
  }

  /// Whether the activation could become channels-last only by a copy that no other kernel makes in passing.
  bool is_stuck(NodeId convolution, NodeId activation) const {
    const TensorType& type = graph_[activation].type;
    if (is_channels_last(type)) return false;
    if (activation == convolution) return !may_lie_as(convolution, channels_last(type.dtype, type.shape));
    const NodeId base = base_of(graph_, activation);
    return !is_free(base) && !channels_last_.contains(base);
  }

  // Tensor cores read channels-last, and cuDNN transposes whatever is not, before and after each call.
  bool runs_channels_last(NodeId id) const {
    const Node& node = graph_[id];
    const ConvolutionResult result = node.convolution.value().result;
    const auto [x, w, y] = by_role(result, node.inputs[0], node.inputs[1], id);
    if (is_half(node.type.dtype)) return !is_stuck(id, x) || !is_stuck(id, y);
    const TensorType& leader = graph_[result == ConvolutionResult::Output ? y : x].type;
    const TensorType& other = graph_[result == ConvolutionResult::Output ? x : y].type;
    return is_only_channels_last(leader) || (is_channels_last(leader) && is_only_channels_last(other));
  }

  void choose_formats() {
    for (const NodeId id : ids_) {
      if (graph_[id].op != Op::Convolution) continue;
      if (runs_channels_last(id)) channels_last_.insert(id);
      for (const NodeId operand : graph_[id].inputs) {
        if (const std::optional<TensorType> layout = layout_under_views(graph_, operand, format(id, operand)))
          wanted_.emplace(base_of(graph_, operand), *layout);
      }
    }
  }

  TensorType format(NodeId convolution, NodeId tensor) const {
    const TensorType& type = graph_[tensor].type;
    return (channels_last_.contains(convolution) ? channels_last : contiguous)(type.dtype, type.shape);
  }

  /// The generated ops that lead to a channels-last convolution, or follow from one.
  void find_neighbours() {
    const auto passes = [&](NodeId id) { return is_free(id) || is_view(graph_[id].op); };
    for (const NodeId id : std::views::reverse(ids_)) {
      const auto leads = [&](NodeId user) { return channels_last_.contains(user) || is_near_[user]; };
      is_near_[id] = passes(id) && std::ranges::any_of(users_[id], leads);
    }
    IdVector<NodeId, bool> follows(ids_.size(), false);
    for (const NodeId id : ids_) {
      const auto is_followed = [&](NodeId input) -> bool { return follows[input]; };
      follows[id] =
          channels_last_.contains(id) || (passes(id) && std::ranges::any_of(graph_[id].inputs, is_followed));
      if (follows[id]) is_near_[id] = true;
    }
  }

  /// A backward's norms reduce its saved activations together with the gradients, which is slow unless both
  /// lie alike.
  void find_saved_activations() {
    std::set<Shape> shapes;
    for (const NodeId id : channels_last_) {
      if (graph_[id].convolution.value().result != ConvolutionResult::WeightGradient) continue;
      for (const NodeId operand : graph_[id].inputs) shapes.insert(graph_[operand].type.shape);
    }
    for (const NodeId input : graph_.inputs) {
      const TensorType& type = graph_[input].type;
      if (shapes.contains(type.shape) && is_row_major(type) && !is_channels_last(type)) saved_.insert(input);
    }
  }

  void read_copies_of_saved(NodeId id) {
    if (!is_near_[id] || graph_[id].op == Op::Convolution) return;
    for (std::size_t i = 0; i < graph_[id].inputs.size(); ++i) {
      const NodeId input = graph_[id].inputs[i];
      if (!saved_.contains(input)) continue;
      const TensorType layout = channels_last(graph_[input].type.dtype, graph_[input].type.shape);
      if (!may_read(id, graph_[input].type, layout)) continue;
      const NodeId copy = copy_as(input, layout, id, "channels_last");
      graph_.nodes[id].inputs[i] = copy;
    }
  }

  void follow_operand(NodeId id) {
    Node& view = graph_.nodes[id];
    const NodeId operand = view.inputs[0];
    const TensorType& from = graph_[operand].type;
    is_moved_[id] = static_cast<bool>(is_moved_[operand]);
    if (is_moved_[id]) view.type = view_type(view, from);
    const bool has_order = view.op == Op::Flip || apply_view(view, {.type = from});
    sources_[id] = has_order ? sources_[operand] : LayoutSource::Nothing;
  }

  /// The order in which a kernel would best store the node, and what that comes from.
  std::pair<std::vector<int>, LayoutSource> natural_order(const Node& node) const {
    if (node.inputs.empty()) return {{}, LayoutSource::Nothing};
    const NodeId first = node.inputs[0];
    if (node.op == Op::Reduce) return {order_after_reducing(node, graph_[first].type), sources_[first]};
    if (node.op == Op::Gather) return {order_after_gathering(graph_[first].type), sources_[first]};
    const auto weight = [&](NodeId operand) {
      const TensorType& type = graph_[operand].type;
      const bool is_broadcast = node.op == Op::Pointwise && element_count(type) < element_count(node.type);
      return is_broadcast || may_overlap(type) ? LayoutSource::Nothing : sources_[operand];
    };
    std::vector<NodeId> operands = node.inputs;
    std::ranges::stable_sort(operands, std::greater(), weight);
    return {propagated_order(graph_, operands, node.type.shape), weight(operands[0])};
  }

  bool move(NodeId id, const TensorType& layout) {
    if (lie_alike(layout, graph_[id].type)) return true;
    if (!may_lie_as(id, layout)) return false;
    graph_.nodes[id].type = layout;
    is_moved_[id] = true;
    return true;
  }

  void lay_out_generated(NodeId id) {
    const auto wanted = wanted_.find(id);
    if (wanted != wanted_.end() && move(id, wanted->second)) {
      sources_[id] = LayoutSource::Convolution;
      return;
    }
    const auto [order, source] = natural_order(graph_[id]);
    sources_[id] = source;
    if (source == LayoutSource::Nothing || !is_near_[id]) return;
    const TensorType natural = dense(graph_[id].type.dtype, graph_[id].type.shape, order);
    if (move(id, natural)) return;
    sources_[id] = LayoutSource::Memory;
    // A kernel's loops follow its first result, which should be the one that lies as its operands do.
    if (wanted != wanted_.end() && lie_alike(wanted->second, natural) && graph_[id].op != Op::Scatter)
      compute_then_copy(id, natural, "channels_last");
  }

  /// Adds a node named after `owner`, which goes before the node in hand.
  NodeId insert(Node node, NodeId owner, std::string_view role) {
    node.name = namer_.name_beside(graph_[owner].name, role);
    node.call = graph_[owner].call;
    is_moved_.add(true);
    sources_.add(LayoutSource::Convolution);
    return order_.emplace_back(graph_.nodes.add(std::move(node)));
  }

  static Node copy_of(NodeId x, const TensorType& layout) {
    return {.op = Op::Pointwise,
            .inputs = {x},
            .type = layout,
            .operand_type = layout.dtype,
            .literals = {std::nullopt}};
  }

  /// One copy serves all who ask for it, and is named after the first.
  NodeId copy_as(NodeId x, const TensorType& layout, NodeId reader, std::string_view role) {
    const auto [copy, is_new] = copies_.try_emplace({x, layout.strides});
    if (is_new) copy->second = insert(copy_of(x, layout), reader, role);
    return copy->second;
  }

  NodeId operand_for(NodeId convolution, NodeId operand, std::string_view role) {
    constexpr std::int64_t kAlignment = 16;
    const TensorType layout = format(convolution, operand);
    const std::optional<StridedView> window = strided_view(graph_, operand);
    if (window && lie_alike(window->type, layout) && window->offset * size_of(layout.dtype) % kAlignment == 0)
      return operand;
    return copy_as(operand, layout, convolution, role);
  }

  void lay_out_convolution(NodeId id) {
    const auto [x, w, y] = by_role(graph_[id].convolution.value().result, 0, 1, -1);
    for (const auto& [position, role] : {std::pair(x, "x"), std::pair(w, "w"), std::pair(y, "y")}) {
      if (position < 0) continue;
      const NodeId operand = operand_for(id, graph_[id].inputs[position], role);
      graph_.nodes[id].inputs[position] = operand;
    }
    if (move(id, format(id, id))) {
      sources_[id] = LayoutSource::Convolution;
    } else {
      compute_then_copy(id, format(id, id), "convolution");
    }
  }

  /// A new node computes the value in `layout`. The old one becomes a copy, for the readers that were
  /// promised its strides.
  void compute_then_copy(NodeId id, const TensorType& layout, std::string_view role) {
    Node own = graph_[id];
    const TensorType before = std::exchange(own.type, layout);
    const NodeId computed = insert(own, id, role);
    Node copy = copy_of(computed, before);
    copy.name = own.name;
    copy.call = own.call;
    graph_.nodes[id] = std::move(copy);
    for (const NodeId user : users_[id]) {
      if (may_read(user, before, own.type)) std::ranges::replace(graph_.nodes[user].inputs, id, computed);
    }
  }

  Graph graph_;
  const std::vector<NodeId> ids_;  ///< Of the nodes that came with it.
  const IdVector<NodeId, std::vector<NodeId>> users_;
  IdVector<NodeId, Promise> promises_;
  IdVector<NodeId, bool> is_near_;
  IdVector<NodeId, bool> is_moved_;
  IdVector<NodeId, LayoutSource> sources_;
  std::unordered_set<NodeId> channels_last_;  ///< Convolutions.
  std::map<NodeId, TensorType> wanted_;       ///< By the first convolution that reads the node.
  std::unordered_set<NodeId> saved_;          ///< Inputs that are read through channels-last copies.
  std::map<std::pair<NodeId, Shape>, NodeId> copies_;
  NodeNamer namer_{graph_};
  std::vector<NodeId> order_;
};

}  // namespace

Graph with_convolution_layouts(Graph graph) {
  if (std::ranges::count(graph.nodes, Op::Convolution, &Node::op) == 0) return graph;
  return LayoutChooser(std::move(graph)).run();
}

}  // namespace fusescope
