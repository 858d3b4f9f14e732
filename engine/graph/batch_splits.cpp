#include "engine/graph/batch_splits.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "engine/graph/attention.h"
#include "engine/graph/layout.h"
#include "engine/graph/node_names.h"
#include "engine/graph/renumber.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

// A smaller result is not worth another launch.
constexpr std::int64_t kLeastSplitBytes = std::int64_t{16} << 20;
constexpr std::int64_t kMostBatchParts = 4;
constexpr std::int64_t kPartAlignment = 256;

// An embedding's gradient: whole rows are added into a table. Its columns are independent, as a batch is.
bool adds_rows(const Graph& graph, const Node& node) {
  if (node.op != Op::Scatter || node.type.shape.size() != 2 || node.axes[0] != 0 || !is_row_major(node.type))
    return false;
  const Node& start = graph[graph[node.inputs[0]].inputs[0]];
  return start.op == Op::Full && graph[node.inputs[1]].type.shape[1] == node.type.shape[1];
}

int batch_axis(const Node& node) { return node.op == Op::Scatter ? 1 : 0; }

// The positions of the operands that have the result's batch axis. Empty if there is no such axis.
std::vector<std::size_t> batched_operands(const Graph& graph, const Node& node) {
  if (adds_rows(graph, node)) return {0, 1, 2};
  if (node.op == Op::Matmul && node.type.shape.size() == 3 && node.inputs.size() == 2) return {0, 1};
  if (!node.convolution || node.convolution->result == ConvolutionResult::WeightGradient) return {};
  return {node.convolution->result == ConvolutionResult::Output ? 0U : 1U};  // they come in the order x, w, y
}

/// Decides from the file's order alone, so that a graph's nodes do not depend on its schedule.
class BatchSplitter {
 public:
  explicit BatchSplitter(const Graph& graph)
      : graph_(graph), last_use_(graph.nodes.size()), is_needed_whole_(graph.nodes.size(), false) {
    const auto end = static_cast<NodeId>(graph.nodes.size());
    for (const NodeId id : graph.nodes.ids()) {
      const Node& node = graph[id];
      if (!node.inputs.empty() && !is_view(node.op) &&
          dense_bytes(node.type) * kMostBatchParts >= kLeastSplitBytes)
        large_.push_back(id);
      const bool is_call =
          is_barrier(node.op) || node.write_steps > 0 || (node.call && graph.calls[*node.call].composite);
      for (const NodeId input : node.inputs) use(input, id, is_call);
    }
    // Attention may read past a copy, to what the copy reads.
    for (const Call& call : graph.calls) {
      if (!call.composite) continue;
      for (const NodeId operand : operands_of(call.composite->arguments))
        is_needed_whole_[base_of(graph, operand)] = true;
    }
    for (const std::optional<NodeId>& output : graph.outputs) {
      if (output) use(*output, end, true);
    }
    // The steps of a composite call are not stored.
    std::erase_if(large_, [&](NodeId id) {
      const std::optional<CallId> call = graph[id].call;
      return call && graph.calls[*call].composite && last_use_[id] != end &&
             graph[last_use_[id]].call == call;
    });
  }

  /// The number of parts for each node that is split.
  std::map<NodeId, std::int64_t> run() && {
    std::int64_t arena_bytes = 0;
    for (const NodeId id : large_) {
      const std::int64_t bytes = dense_bytes(graph_[id].type);
      const bool is_stored = is_barrier(graph_[id].op) || adds_rows(graph_, graph_[id]);
      if (!is_stored || bytes < kLeastSplitBytes || last_use_[id] < id || fits(id, 1)) continue;
      std::int64_t parts = 2;
      while (parts <= kMostBatchParts && !(may_split(id, parts) && fits(id, parts))) parts *= 2;
      if (parts <= kMostBatchParts) {
        parts_[id] = parts;
      } else {
        arena_bytes = std::max(arena_bytes, arena_with(id));
        in_arena_.push_back(id);
      }
    }
    // One that fits in the arena which the others need anyway stays whole.
    for (const auto& [id, parts] : std::exchange(parts_, {})) {
      if (arena_with(id) <= arena_bytes) {
        in_arena_.push_back(id);
      } else {
        parts_[id] = parts;
      }
    }
    return std::move(parts_);
  }

 private:
  void use(NodeId operand, NodeId reader, bool needs_whole) {
    const NodeId base = base_of(graph_, operand);
    last_use_[base] = reader;
    if (needs_whole) is_needed_whole_[base] = true;
  }

  // Its bytes, and those in the arena whose lifetimes meet its own.
  std::int64_t arena_with(NodeId id) const {
    std::int64_t bytes = dense_bytes(graph_[id].type);
    for (const NodeId other : in_arena_) {
      if (other <= last_use_[id] && id <= last_use_[other]) bytes += dense_bytes(graph_[other].type);
    }
    return bytes;
  }

  bool may_split(NodeId id, std::int64_t parts) const {
    const Node& node = graph_[id];
    const std::vector<std::size_t> operands = batched_operands(graph_, node);
    const int axis = batch_axis(node);
    const auto stays_aligned = [&](std::size_t position) {
      const TensorType& type = graph_[node.inputs[position]].type;
      return type.shape[axis] / parts * type.strides[axis] * size_of(type.dtype) % kPartAlignment == 0;
    };
    return !operands.empty() && !is_needed_whole_[id] && node.type.shape[axis] % parts == 0 &&
           std::ranges::all_of(operands, stays_aligned);
  }

  // Whether the dead donated inputs have places for the parts, beside the tensors of that size that are
  // alive.
  bool fits(NodeId id, std::int64_t parts) const {
    const std::int64_t bytes = dense_bytes(graph_[id].type) / parts;
    std::int64_t places = 0;
    for (const NodeId input : graph_.donated.value()) {
      if (last_use_[input] < id) places += storage_bytes(graph_[input].type) / bytes;
    }
    for (const NodeId other : large_) {
      if (other >= id) break;
      if (graph_[id].op == Op::Scatter && other == graph_[id].inputs[0]) continue;  // it is overwritten
      const auto split = parts_.find(other);
      const std::int64_t pieces = split == parts_.end() ? 1 : split->second;
      // A wider tensor is usually a cast that no kernel stores.
      const std::int64_t own = element_count(graph_[other].type) *
                               std::min(size_of(graph_[other].type.dtype), size_of(graph_[id].type.dtype));
      if (last_use_[other] >= id) places -= pieces * (own / pieces / bytes);
    }
    return places >= parts;
  }

  const Graph& graph_;
  IdVector<NodeId, NodeId> last_use_;
  IdVector<NodeId, bool> is_needed_whole_;
  std::vector<NodeId> large_;
  std::vector<NodeId> in_arena_;
  std::map<NodeId, std::int64_t> parts_;
};

// The node becomes the cat of its parts, which are added to `order`.
void split_batch(Graph& graph, NodeId id, std::int64_t parts, std::vector<NodeId>& order) {
  const Node whole = graph[id];
  constexpr std::array kRoles{"first", "second", "third"};
  const int axis = batch_axis(whole);
  const std::int64_t batch = whole.type.shape[axis] / parts;
  const auto add = [&](Node node, std::string_view role, std::int64_t part) {
    node.name = name_within(whole.name, fmt::format("{}_{}", role, part));
    node.call = whole.call;
    node.type.shape[axis] = batch;
    if (whole.op == Op::Scatter && !is_view(node.op))
      node.type = contiguous(node.type.dtype, node.type.shape);
    return order.emplace_back(graph.nodes.add(std::move(node)));
  };
  Node joined{.name = whole.name, .op = Op::Cat, .type = whole.type, .call = whole.call, .axes = {axis}};
  for (std::int64_t part = 0; part < parts; ++part) {
    Node own = whole;
    for (const std::size_t position : batched_operands(graph, whole)) {
      // A scatter starts from a copy of its own.
      const bool is_copy = whole.op == Op::Scatter && position == 0;
      const NodeId operand = is_copy ? graph[whole.inputs[0]].inputs[0] : whole.inputs[position];
      const Node slice{.op = Op::Slice,
                       .inputs = {operand},
                       .type = graph[operand].type,
                       .axes = {axis},
                       .start = part * batch};
      own.inputs[position] = add(slice, kRoles.at(position), part);
      if (!is_copy) continue;
      Node copy = graph[whole.inputs[0]];
      copy.inputs = {own.inputs[0]};
      own.inputs[0] = add(std::move(copy), "base", part);
    }
    joined.inputs.push_back(add(std::move(own), "part", part));
  }
  graph.nodes[id] = std::move(joined);
}

}  // namespace

Graph with_batch_splits(Graph graph) {
  if (!graph.donated) return graph;
  const std::map<NodeId, std::int64_t> splits = BatchSplitter(graph).run();
  if (splits.empty()) return graph;
  std::vector<NodeId> order;
  for (const NodeId id : graph.nodes.ids()) {
    if (const auto split = splits.find(id); split != splits.end())
      split_batch(graph, id, split->second, order);
    order.push_back(id);
  }
  graph.notes.push_back(fmt::format("To fit in donated inputs, the results of {} are computed in parts.",
                                    counted(splits.size(), "call")));
  graph = renumbered(std::move(graph), order);
  return graph;
}

}  // namespace fusescope
