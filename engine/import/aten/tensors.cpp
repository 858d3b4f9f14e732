#include "engine/import/aten/tensors.h"

#include <ranges>

#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

UserError overlap_error(const Node& node) {
  return UserError(
      fmt::format("'{}' cannot be written in place: several of its elements share an address", node.name));
}

}  // namespace

TensorId Tensors::create(NodeId value) { return tensors_.add({storages_.add({value, value}), value, value}); }

TensorId Tensors::create_view(TensorId source, NodeId value) {
  const NodeId viewed = read(source);
  const Graph& graph = builder_.graph();
  NodeId under = value;
  while (under != viewed && is_view(graph[under].op)) under = graph[under].inputs[0];
  if (under != viewed) return create(value);
  return tensors_.add({tensors_[source].storage, tensors_[source].whole, value});
}

NodeId Tensors::read(TensorId id) {
  Tensor& tensor = tensors_[id];
  const NodeId present = storages_[tensor.storage].present;
  if (tensor.whole == present) return tensor.node;
  std::vector<NodeId> views;
  for (NodeId node = tensor.node; node != tensor.whole; node = builder_.graph()[node].inputs[0]) {
    views.push_back(node);
  }
  tensor.whole = tensor.node = present;
  for (const NodeId view : std::views::reverse(views)) {
    tensor.node = builder_.repeat_view(view, tensor.node);
  }
  return tensor.node;
}

// What the operand of `view` becomes when `value` is written to the view.
NodeId Tensors::written_through(NodeId view, NodeId value) {
  const Node node = builder_.graph()[view];
  const NodeId operand = node.inputs[0];
  if (node.op == Op::Slice)
    return builder_.slice_scatter(operand, value, node.axes[0], node.start, node.step);
  if (node.op == Op::Permute) {
    std::vector<int> inverse(node.axes.size());
    for (int axis = 0; axis < std::ssize(inverse); ++axis) inverse[node.axes[axis]] = axis;
    return builder_.permute(value, inverse);
  }
  if (element_count(node.type) != element_count(builder_.shape(operand))) throw overlap_error(node);
  return builder_.reshape(value, builder_.shape(operand));
}

void Tensors::write(TensorId id, NodeId value) {
  NodeId node = read(id);
  if (element_count(builder_.shape(node)) == 0 && node != tensors_[id].whole) return;
  Storage& storage = storages_[tensors_[id].storage];
  const Node& first = builder_.graph()[storage.first];
  if (first.op == Op::Input && may_overlap(first.type)) throw overlap_error(first);
  for (; node != storage.present; node = builder_.graph()[node].inputs[0])
    value = written_through(node, value);
  storage.present = value;
}

bool Tensors::finish_collective(TensorId tensor, NodeId waited) {
  const Graph& graph = builder_.graph();
  Storage& storage = storages_[tensors_[tensor].storage];
  if (graph[waited].inputs[0] != storage.present || !is_collective(graph[base_of(graph, waited)].op))
    return false;
  storage.present = waited;
  return true;
}

std::vector<GraphBuilder::FinalValue> Tensors::changed_inputs() const {
  std::vector<GraphBuilder::FinalValue> changed;
  for (const Storage& storage : storages_) {
    if (storage.present != storage.first && builder_.graph()[storage.first].op == Op::Input) {
      changed.push_back({storage.first, storage.present});
    }
  }
  return changed;
}

}  // namespace fusescope::aten
