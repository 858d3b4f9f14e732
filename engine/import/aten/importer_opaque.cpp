// Importer: the calls that the op table cannot express.

#include <algorithm>

#include "engine/import/aten/importer.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope::aten {

void Importer::collect_operands(const Value& value, std::vector<NodeId>& nodes) {
  if (const TensorId* tensor = value.as<TensorId>()) nodes.push_back(tensors_.memory_of(*tensor));
  if (const Result* result = value.as<Result>()) nodes.push_back(tensors_.memory_of(result->tensor));
  if (const Untyped* untyped = value.as<Untyped>()) {
    nodes.push_back(untyped->call);
    unknown_.insert(untyped->call);
  }
  if (const Value::List* list = value.as<Value::List>()) {
    for (const Value& member : *list) collect_operands(member, nodes);
  }
}

NodeId Importer::add_opaque(const OpCall& call, const Effects& effects,
                            const std::optional<TensorType>& type) {
  std::vector<TensorId> written = effects.written;
  std::erase_if(written,
                [this](TensorId tensor) { return builder_.graph()[tensors_.read(tensor)].is_number; });
  for (const TensorId tensor : written) tensors_.prepare_overwrite(tensor);
  std::vector<NodeId> operands;
  for (const Value& argument : call.arguments) collect_operands(argument, operands);
  const NodeId node = builder_.opaque(std::move(operands), type);
  tensors_.overwrite(written, node);
  if (!effects.viewed.empty()) possible_views_[node] = {effects.viewed, effects.is_unknown};
  return node;
}

Result Importer::keep_opaque(NodeId node, NodeId call) {
  const Result result = keep(node, nullptr);
  const auto views = possible_views_.find(call);
  if (views == possible_views_.end()) return result;
  for (const TensorId operand : views->second.operands) {
    const std::optional<Layout> layout = tensors_.layout(operand);
    if (!views->second.keeps_dtype || !layout || layout->type.dtype == builder_.dtype(node))
      tensors_.may_view(result.tensor, operand);
  }
  return result;
}

// A call that returns the tensors which it writes to.
Value Importer::build_opaque_in_place(const OpCall& call, const Effects& effects, const Value& written) {
  if (written.as<TensorId>() && !effects.writes_result) {
    const NodeId node = add_opaque(call, effects, type_of(written));
    return name_result(keep_in_place(node, written), call.call.name, call.stated);
  }
  const NodeId node = builder_.claim(add_opaque(call, effects, std::nullopt));
  builder_.rename(node, call.call.name);
  if (effects.writes_result) return {written.held};
  Value::List items;
  for (const Value& member : std::get<Value::List>(written.held)) {
    items.emplace_back();
    if (const std::optional<TensorType> type = type_of(member))
      items.back().held = keep_in_place(builder_.opaque_item(node, *type), member);
  }
  return {std::move(items)};
}

Value Importer::build_opaque(const OpCall& call) {
  const Effects effects = effects_of(call, is_functional_);
  if (const Value* written = written_argument(call)) {
    const std::optional<TensorType> type = type_of(*written);
    const bool is_result = type && (!call.stated || call.stated->type.shape == type->shape);
    if (effects.writes_result ? is_result : type || written->as<Value::List>())
      return build_opaque_in_place(call, effects, *written);
  }
  const std::string op = parse_target(call.call.target).op;
  const bool known = std::ranges::all_of(call.arguments, [this](const Value& v) { return is_known(v); });
  OpaqueTypes types;
  if (call.stated) {
    types = call.stated->type;
  } else if (known) {
    types = opaque_types(builder_, tensors_, op, call.arguments);
  }
  if (const TensorType* type = std::get_if<TensorType>(&types)) {
    const NodeId node = add_opaque(call, effects, *type);
    return name_result(keep_opaque(node, node), call.call.name, call.stated);
  }
  const NodeId node = builder_.claim(add_opaque(call, effects, std::nullopt));
  builder_.rename(node, call.call.name);
  item_types_[node] = std::get<ItemTypes>(std::move(types));
  return {Untyped{node}};
}

Value Importer::opaque_item(const std::string& name, NodeId call, std::int64_t index,
                            const std::optional<StatedType>& stated) {
  const ItemTypes& types = item_types_[call];
  std::optional<TensorType> type = index >= 0 && index < std::ssize(types) ? types[index] : std::nullopt;
  if (stated) type = stated->type;
  if (!type) {  // a list inside the tuple, not a tensor, or of an unknown shape
    untyped_items_.try_emplace(call, name);
    return {Untyped{call}};
  }
  builder_.resume_call(builder_.graph()[call].call.value_or(CallId{}));
  const NodeId item = builder_.opaque_item(call, *type);
  return name_result(keep_opaque(item, call), name, stated);
}

void Importer::describe_unknowns(Graph& graph) const {
  std::vector<std::string> first;
  for (const NodeId id : unknown_) {
    graph.calls[graph[id].call.value_or(CallId{})].shape_unknown = true;
    if (std::ranges::any_of(graph[id].inputs, [&](NodeId input) { return unknown_.contains(input); }))
      continue;
    const auto item = untyped_items_.find(id);
    first.push_back(fmt::format("'{}' ({})", item == untyped_items_.end() ? graph[id].name : item->second,
                                op_label(graph, id)));
  }
  if (first.empty()) return;
  const std::size_t following = unknown_.size() - first.size();
  graph.notes.push_back(fmt::format(
      "Not planned, for want of a result's shape: {}{}. Peak memory and times leave them out.",
      abridged(first, 4), following == 0 ? "" : fmt::format(", and {} after", counted(following, "call"))));
}

}  // namespace fusescope::aten
