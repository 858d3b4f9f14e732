#include "engine/impl/staging.h"

#include "engine/graph/layout.h"
#include "engine/impl/cost.h"
#include "engine/lower/lower.h"
#include "engine/lower/tiling.h"

namespace fusescope {
namespace {

class StagingKernel final : public Implementation {
  bool accepts(const Dataflow& /*flow*/, const Region& /*region*/) const override { return false; }
  TasksOrRefusal make_tasks(const Problem& /*problem*/) const override { return {}; }

  Cost cost(const Graph& graph, const Task& task, const Target& target) const override {
    return kernel_cost(graph, task, target);
  }

  void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes, const LaunchContext& context,
             Launch& launch) const override {
    launch.facts = {.kind = "copy", .impl = "generated"};
    write_kernel(flow.graph, task, lifetimes, context, launch);
  }
};

/// Lowering needs nodes, so the staged tensor gets a small graph of its own.
class StagingGraph {
 public:
  StagingGraph(const Graph& whole, const Staging& staging, NodeId owner) : owner_(owner) {
    std::map<NodeId, NodeId> ids;
    for (const NodeId leaf : staging.leaves)
      ids[leaf] = builder_.input(whole[leaf].name, stored_type(whole[leaf]));
    builder_.begin_call({.name = whole[owner].name});
    const auto is_leaf = [&](NodeId node) { return ids.contains(node); };
    const Region cone = is_leaf(staging.source) ? Region{} : region_of(whole, {staging.source}, is_leaf);
    for (const NodeId id : cone.nodes) {
      Node node = whole[id];
      for (NodeId& input : node.inputs) input = ids.at(input);
      ids[id] = builder_.add(std::move(node));
    }
    for (const auto& [original, own] : ids) originals_[own] = original;
    result_ = builder_.copy(staging.arrange(builder_, ids.at(staging.source)));
    builder_.prefer_strides(result_, contiguous(builder_.dtype(result_), builder_.shape(result_)).strides);
  }

  /// With its body and its shape, in the nodes of the whole graph.
  Task task(Slot scratch, const Target& target) const {
    const Graph& graph = builder_.graph();
    Region region = region_of(graph, {result_}, [&](NodeId node) { return graph[node].op == Op::Input; });
    region.stored = {result_};
    Body body = choose_pointwise_loops(graph, std::get<Body>(lower(graph, region)));
    Task task{
        .nodes = {owner_}, .writes = {scratch}, .scratch = {{scratch, graph[result_].type}}, .stages = true};
    task.shape = std::get<LaunchShape>(choose_shape(graph, body, {}, target));
    for (Value& value : body.values) {
      value.node = original_of(value.node);
      value.slot.node = original_of(value.slot.node);
    }
    body.stores[0].slot = scratch;
    for (const NodeId leaf : region.leaves) task.reads.push_back({original_of(leaf)});
    task.bodies.push_back(std::move(body));
    return task;
  }

 private:
  NodeId original_of(NodeId node) const {
    const auto found = originals_.find(node);
    return found != originals_.end() ? found->second : owner_;
  }

  const NodeId owner_;
  GraphBuilder builder_;
  std::map<NodeId, NodeId> originals_;
  NodeId result_{};
};

}  // namespace

std::vector<Task> with_staging(const Graph& graph, const Target& target, const Staging& staging, Task call) {
  static const StagingKernel implementation;
  const Slot scratch = staged_slot(call);
  Task first = StagingGraph(graph, staging, scratch.node).task(scratch, target);
  first.implementation = &implementation;
  first.name = staging.name;
  call.reads.push_back(scratch);
  return {std::move(first), std::move(call)};
}

}  // namespace fusescope
