#include "engine/graph/write_marking.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "engine/graph/layout.h"
#include "engine/graph/node_names.h"
#include "engine/graph/partial_write.h"
#include "engine/graph/renumber.h"

namespace fusescope {
namespace {

// These keep a store's address simple, and the searches short.
constexpr std::size_t kMostWriteSteps = 64;
constexpr int kMostWritePermutes = 3;
// A slice that is written by itself takes a launch, where it could have been a select in its reader's kernel.
// Beyond a few, each has to spare this many bytes.
constexpr std::int64_t kFreeLaunches = 3;
constexpr std::int64_t kBytesForALaunch = 1 << 20;

bool is_plain_copy(const Node& node) { return node.op == Op::Pointwise && node.pointwise == Pointwise::Copy; }
bool is_scatter(const Node& node) { return node.op == Op::Scatter || node.op == Op::SliceScatter; }

/// The node under any views that keep all elements in their row-major order.
NodeId under_reshapes(const Graph& graph, NodeId id) {
  for (;; id = graph[id].inputs[0]) {
    const Node& node = graph[id];
    const bool keeps_order = node.op == Op::Reshape || node.op == Op::Wait ||
                             (node.op == Op::Permute && std::ranges::is_sorted(node.axes)) ||
                             (node.op == Op::Slice && node.type.shape == graph[node.inputs[0]].type.shape);
    if (!keeps_order) return id;
  }
}

/// Whether two nodes show the same elements of one tensor, in the same row-major order.
bool shows_same(const Graph& graph, NodeId first, NodeId second) {
  for (;; first = graph[first].inputs[0], second = graph[second].inputs[0]) {
    first = under_reshapes(graph, first);
    second = under_reshapes(graph, second);
    if (first == second) return true;
    const Node& a = graph[first];
    const Node& b = graph[second];
    if (!is_view(a.op) || a.op != b.op || a.type.shape != b.type.shape || a.axes != b.axes ||
        a.start != b.start || a.step != b.step ||
        graph[a.inputs[0]].type.shape != graph[b.inputs[0]].type.shape)
      return false;
  }
}

bool has_same_addresses(const TensorType& a, const TensorType& b) {
  return (is_row_major(a) && is_row_major(b)) || (a.shape == b.shape && lie_alike(a, b));
}

/// Given that `part` is a new value for the view `target`, the view that its reader `id` is a new value for.
std::optional<NodeId> target_after(const Graph& graph, NodeId target, NodeId part, NodeId id) {
  const Node& node = graph[id];
  if (node.op == Op::Update || is_plain_copy(node) || (is_view(node.op) && under_reshapes(graph, id) != id))
    return node.op != Op::Wait && element_count(node.type) == element_count(graph[part].type)
               ? std::optional(target)
               : std::nullopt;
  const Node& view = graph[target];
  const bool fits = view.type.shape == graph[part].type.shape;
  bool undoes = false;
  if (node.op == Op::Permute && view.op == Op::Permute && fits) {
    undoes = true;
    for (int axis = 0; axis < std::ssize(node.axes); ++axis) undoes &= view.axes[node.axes[axis]] == axis;
  } else if (node.op == Op::SliceScatter && node.inputs[1] == part) {
    if (node.type.shape == graph[part].type.shape)
      return shows_same(graph, target, node.inputs[0]) ? std::optional(target) : std::nullopt;
    undoes = view.op == Op::Slice && fits && view.axes == node.axes && view.start == node.start &&
             view.step == node.step && graph[view.inputs[0]].type.shape == node.type.shape &&
             shows_same(graph, view.inputs[0], node.inputs[0]);
  }
  return undoes ? std::optional(under_reshapes(graph, view.inputs[0])) : std::nullopt;
}

class WriteMarker {
 public:
  explicit WriteMarker(Graph& graph)
      : graph_(graph), users_(users_of(graph)), is_returned_(graph.nodes.size(), false) {
    for (const std::optional<NodeId>& output : graph.outputs) {
      if (output) is_returned_[*output] = true;
    }
    const std::vector<NodeId> ids = graph.nodes.ids();
    for (const NodeId id : std::views::reverse(ids))
      std::erase_if(users_[id], [&](NodeId user) { return !is_needed(user); });
    std::ranges::copy_if(ids, std::back_inserter(opaque_),
                         [&](NodeId id) { return graph[id].op == Op::Opaque; });
  }

  void run() && {
    for (const NodeId id : graph_.nodes.ids()) {
      if (!is_scatter(graph_[id]) || is_step_.contains(id)) continue;
      if (graph_[id].op == Op::Scatter) {
        mark_scatter(id);
      } else if (is_needed(id)) {
        mark(longest_write(id, graph_[id].inputs[0]));
      }
    }
    std::set<NodeId> kept;
    for (const auto& [result, root] : roots_) {
      if (graph_[result].op != Op::Update) continue;
      const std::vector<PartialWrite> writes = writes_leading_to(graph_, result);
      if (!is_worth_updating(writes)) continue;
      for (const PartialWrite& write : writes) kept.insert(write.result);
    }
    for (const auto& [result, root] : roots_) {
      const PartialWrite write = partial_write(graph_, result);
      if (graph_[write.scatter].op == Op::SliceScatter && !kept.contains(result) && !spares_a_copy(write))
        graph_.nodes[result].write_steps = 0;
    }
  }

 private:
  bool is_needed(NodeId id) const {
    return is_returned_[id] || !users_[id].empty() || graph_[id].op == Op::Update ||
           graph_[id].op == Op::Opaque;
  }

  struct Reading {
    int readers = 0;
    bool needs_memory = false;
  };
  Reading reading_of(NodeId id) const {
    Reading reading;
    for (std::vector<NodeId> pending{id}; !pending.empty();) {
      const NodeId next = pending.back();
      pending.pop_back();
      reading.readers += static_cast<int>(is_returned_[next]);
      reading.needs_memory |= is_returned_[next];
      for (const NodeId user : users_[next]) {
        if (is_view(graph_[user].op)) {
          pending.push_back(user);
        } else {
          ++reading.readers;
          reading.needs_memory |= is_barrier(graph_[user].op);
        }
      }
    }
    return reading;
  }

  bool is_stored_anyway(NodeId id) const {
    const Node& node = graph_[id];
    return node.op == Op::Input || is_barrier(node.op) || node.write_steps > 0 || reading_of(id).needs_memory;
  }

  /// The tensor that the writes which lead to `id` began with.
  NodeId root_of(NodeId id) const {
    const auto found = roots_.find(id);
    return found != roots_.end() ? found->second : id;
  }

  // An opaque call may overwrite what the new elements come from, so none may fall among the steps.
  bool spans_opaque_call(NodeId first, NodeId last) const {
    const auto next = std::ranges::upper_bound(opaque_, first);
    return next != opaque_.end() && *next < last;
  }

  /// Follows the readers of `scatter`, which writes into the view `into`, for as long as they undo its views.
  std::optional<PartialWrite> longest_write(NodeId scatter, NodeId into) const {
    const NodeId base = base_of(graph_, into);
    const TensorType layout = stored_type(graph_[base]);
    std::optional<PartialWrite> best;
    std::vector<NodeId> steps;
    int permutes = 0;
    NodeId id = scatter;
    for (std::optional target = under_reshapes(graph_, into); target && steps.size() < kMostWriteSteps;) {
      const Node& node = graph_[id];
      if (node.op == Op::Update && first_overwritten(graph_, root_of(base)) != node.updates) break;
      if ((permutes += static_cast<int>(node.op == Op::Permute)) > kMostWritePermutes) break;
      steps.insert(steps.begin(), id);
      // A later call's copy stays a node of its own, since that call may need it in memory.
      const bool belongs = !best || node.call == graph_[best->result].call || node.op != Op::Pointwise;
      if (target == base && !is_view(node.op) && belongs && has_same_addresses(stored_type(node), layout))
        best = {id, base, scatter, steps};
      if (node.op == Op::Update || is_returned_[id] || users_[id].size() != 1) break;
      const NodeId reader = users_[id][0];
      if (spans_opaque_call(scatter, reader)) break;
      target = target_after(graph_, *target, id, reader);
      id = reader;
    }
    return best;
  }

  bool mark(const std::optional<PartialWrite>& write) {
    if (!write) return false;
    graph_.nodes[write->result].write_steps = static_cast<int>(write->steps.size());
    roots_[write->result] = root_of(write->base);
    is_step_.insert(write->steps.begin(), write->steps.end());
    return true;
  }

  // A Scatter is made with a copy of its base. That stays for a constant, for a value that is cheaper to
  // compute again than to store for its other readers too, and for a view that is never put back. The copy
  // may also be the result of the write before it.
  void mark_scatter(NodeId id) {
    const NodeId own = graph_[id].inputs[0];
    const NodeId given = graph_[own].inputs[0];
    const NodeId base = base_of(graph_, given);
    const bool may_serve = !is_step_.contains(own) && graph_[base].op != Op::Full &&
                           (is_stored_anyway(base) || reading_of(base).readers == 1);
    Node& copy = graph_.nodes[own];
    if (may_serve && mark(longest_write(id, given))) {
      copy.op = Op::Reshape;
      copy.type = graph_[given].type;
      return;
    }
    mark(longest_write(id, own));
  }

  std::int64_t bytes_written(const PartialWrite& write) const {
    return dense_bytes(graph_[graph_[write.scatter].inputs.back()].type);
  }

  bool is_worth_updating(const std::vector<PartialWrite>& writes) const {
    std::int64_t written = 0;
    std::int64_t launches = 0;
    for (const PartialWrite& write : writes) {
      const Node& scatter = graph_[write.scatter];
      if (scatter.op == Op::Scatter) return true;
      written += bytes_written(write);
      launches +=
          static_cast<int>(graph_[write.result].op != Op::Update && reading_of(write.result).readers == 1);
    }
    const std::int64_t spared = dense_bytes(graph_[writes[0].result].type) - written;
    return spared >= written && (launches <= kFreeLaunches || spared / launches >= kBytesForALaunch);
  }

  /// Whether both ends of a slice's write are in memory under any schedule, and nothing else reads the base.
  bool spares_a_copy(const PartialWrite& write) const {
    const Node& base = graph_[write.base];
    const bool is_stored = is_barrier(base.op) || base.write_steps > 0;
    const auto own_reads =
        std::ranges::count_if(write.steps, [&](NodeId id) { return is_scatter(graph_[id]); });
    return is_stored && reading_of(write.base).readers == own_reads &&
           reading_of(write.result).needs_memory && graph_[write.result].op != Op::Update &&
           2 * bytes_written(write) <= dense_bytes(base.type);
  }

  Graph& graph_;
  IdVector<NodeId, std::vector<NodeId>> users_;  // those that are needed
  IdVector<NodeId, bool> is_returned_;
  std::vector<NodeId> opaque_;
  std::map<NodeId, NodeId> roots_;  // of each result that was marked
  std::set<NodeId> is_step_;
};

/// Turns the value that an Update copies into the Update itself, with a new node before it to compute it.
class UpdateMover {
 public:
  explicit UpdateMover(Graph graph) : graph_(std::move(graph)), users_(users_of(graph_)) {
    for (const Node& node : graph_.nodes) {
      if (node.overwrites) fixed_.insert(*node.overwrites);
    }
    for (const std::optional<NodeId>& output : graph_.outputs) {
      if (!output) continue;
      NodeId id = *output;
      while (fixed_.insert(id).second && is_view(graph_[id].op)) id = graph_[id].inputs[0];
    }
  }

  Graph run() && {
    const std::vector<NodeId> ids = graph_.nodes.ids();
    for (const NodeId id : ids) {
      if (graph_[id].op == Op::Update && should_move(id)) move(id);
    }
    if (made_for_.empty()) return std::move(graph_);
    std::vector<NodeId> order;
    for (const NodeId id : ids) {
      if (const auto made = made_for_.find(id); made != made_for_.end()) order.push_back(made->second);
      order.push_back(id);
    }
    return renumbered(std::move(graph_), order);
  }

 private:
  // Library calls were promised the strides that the value has.
  bool is_read_by_call(NodeId value) const {
    for (std::vector<NodeId> pending = users_[value]; !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      const Node& node = graph_[id];
      if (is_barrier(node.op) || graph_.calls[node.call.value()].composite) return true;
      if (is_view(node.op)) pending.insert(pending.end(), users_[id].begin(), users_[id].end());
    }
    return false;
  }

  bool should_move(NodeId update) const {
    const NodeId value = graph_[update].inputs[0];
    const NodeId base = base_of(graph_, value);
    const bool is_write = is_scatter(graph_[base]) || is_plain_copy(graph_[base]);
    if (!is_write || !comes_from_input(graph_, base) || fixed_.contains(value) || fixed_.contains(base))
      return false;
    const auto is_in_file = [&](NodeId id) { return graph_[id].name.find('#') == std::string::npos; };
    if (users_[value].size() == 1) return is_in_file(value) && !is_in_file(update);
    const std::optional<StridedView> window = strided_view(graph_, value);
    return (window && has_same_addresses(window->type, graph_[update].type)) || !is_read_by_call(value);
  }

  void move(NodeId update) {
    const NodeId value = graph_[update].inputs[0];
    const Node late = graph_[update];
    Node inner = graph_[value];
    const std::string name = inner.name;
    inner.name = namer_.name_beside(name, op_label(graph_, value));
    const NodeId made = made_for_[value] = graph_.nodes.add(std::move(inner));
    graph_.nodes[value] = {.name = name,
                           .op = Op::Update,
                           .inputs = {made},
                           .type = late.type,
                           .call = late.call,
                           .updates = late.updates};
    // The new Update belongs to the old one's call, so a decision under that name still reaches it.
    const bool is_read = !users_[update].empty() || fixed_.contains(update);
    const std::string late_name = is_read ? late.name : namer_.name_beside(late.name, "view");
    graph_.nodes[update] = {
        .name = late_name, .op = Op::Reshape, .inputs = {value}, .type = late.type, .call = late.call};
  }

  Graph graph_;
  IdVector<NodeId, std::vector<NodeId>> users_;
  std::set<NodeId> fixed_;  // returned, or overwritten by an opaque call, and so in memory of their own
  NodeNamer namer_{graph_};
  std::map<NodeId, NodeId> made_for_;
};

}  // namespace

NodeId add_scatter(GraphBuilder& builder, std::optional<Reduction> reduction, NodeId base, int axis,
                   NodeId index, NodeId values) {
  builder.check_index(base, axis, index);
  if (element_count(builder.shape(index)) == 0) return builder.copy(base);
  const TensorType whole = builder.type(base);
  values = builder.expand(builder.cast(values, whole.dtype), builder.shape(index));
  return builder.add({.op = Op::Scatter,
                      .inputs = {builder.with_role(builder.copy(base), "base"), index, values},
                      .type = dense(whole.dtype, whole.shape, axis_order(whole)),
                      .reduction = reduction.value_or(Reduction::Sum),
                      .axes = {axis},
                      .replaces = !reduction});
}

bool comes_from_input(const Graph& graph, NodeId x) {
  for (std::size_t step = 0; step < kMostWriteSteps; ++step) {
    x = base_of(graph, x);
    const Node& node = graph[x];
    if (node.op == Op::Scatter) {
      x = graph[node.inputs[0]].inputs[0];
    } else if (node.op == Op::SliceScatter ||
               (is_plain_copy(node) && is_scatter(graph[base_of(graph, node.inputs[0])]))) {
      x = node.inputs[0];
    } else {
      return graph[first_overwritten(graph, x)].op == Op::Input;
    }
  }
  return true;
}

void mark_partial_writes(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, is_scatter)) return;
  for (Node& node : graph.nodes) {
    node.write_steps = 0;
    if (node.op != Op::Scatter) continue;
    Node& copy = graph.nodes[node.inputs[0]];
    copy.op = Op::Pointwise;
    copy.type = stored_type(node);
  }
  WriteMarker(graph).run();
}

Graph with_updates_in_place(Graph graph) {
  if (std::ranges::none_of(graph.nodes, is_scatter)) return graph;
  graph = UpdateMover(std::move(graph)).run();
  mark_partial_writes(graph);
  return graph;
}

}  // namespace fusescope
