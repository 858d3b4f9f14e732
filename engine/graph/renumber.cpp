#include "engine/graph/renumber.h"

#include <utility>

#include "engine/graph/attention.h"

namespace fusescope {

Graph renumbered(Graph graph, const std::vector<NodeId>& order) {
  // A new field of Graph stops the build here, since it may name nodes too.
  auto& [file, calls, nodes, inputs, outputs, donated, aliased, windows, input_data, ranges, groups,
         data_sizes, notes] = graph;
  IdVector<NodeId, Node> old = std::exchange(nodes, {});
  IdVector<NodeId, NodeId> numbers(old.size());
  for (const NodeId id : order) numbers[id] = nodes.add(std::move(old[id]));

  const auto update = [&](NodeId& id) { id = numbers[id]; };
  const auto update_all = [&](std::vector<NodeId>& ids) {
    for (NodeId& id : ids) update(id);
  };
  for (Node& node : nodes) {
    update_all(node.inputs);
    if (node.op == Op::Update) update(node.updates);
    if (node.overwrites) update(*node.overwrites);
  }
  for (Call& call : calls) {
    if (!call.composite) continue;
    for (NodeId* id : nodes_in(*call.composite)) update(*id);
  }
  update_all(inputs);
  for (std::optional<NodeId>& output : outputs) {
    if (output) update(*output);
  }
  if (donated) update_all(*donated);
  update_all(aliased);
  for (InputWindow& window : windows) update(window.storage);
  for (InputData& data : input_data) update(data.input);
  for (InputRange& range : ranges) update(range.input);
  for (DataSize& size : data_sizes) update(size.read_from);
  return graph;
}

}  // namespace fusescope
