#include "engine/import/aten/importer.h"

#include <algorithm>
#include <iterator>

#include "engine/graph/layout.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::aten {
namespace {

const OpRow* find_foreach_op(const OpName& target) {
  constexpr std::string_view kPrefix = "_foreach_";
  if (target.space != "aten" || !target.op.starts_with(kPrefix)) return nullptr;
  const OpRow* row = find_op({target.space, target.op.substr(kPrefix.size()), ""});
  return row && row->kind == OpKind::Elementwise ? row : nullptr;
}

// Whether the op changes which elements a tensor stands for, rather than their values.
bool changes_view(const OpName& target) {
  if (!target.in_place) return false;
  const OpRow* row = find_op(target);
  return (row && row->kind == OpKind::View) || is_among(target.op, "resize resize_as set as_strided");
}

const Value& member_of(const Value& list, std::size_t index) {
  const Value::List* members = list.as<Value::List>();
  if (!members || index >= members->size()) throw UserError("it needs a list of tensors to write to");
  return (*members)[index];
}

// What a view op's result at this position is a view of: its viewed argument, or that member of it.
const Value* viewed_tensor(const OpCall& call, std::size_t position) {
  const Value* viewed = viewed_argument(call);
  const Value::List* members = viewed ? viewed->as<Value::List>() : nullptr;
  return members && position < members->size() ? &(*members)[position] : viewed;
}

bool states_a_type(const OpCall& call) {
  return call.stated ||
         std::ranges::any_of(call.used_items, [](const auto& item) { return item.second.has_value(); });
}

// The form of an op that takes no `out`.
OpName without_out(OpName target) {
  if (target.overload == "out") target.overload = "default";
  if (target.overload.ends_with("_out")) target.overload.resize(target.overload.size() - 4);
  return target;
}

// Whether the node only copies the elements of `target`.
bool copies_itself(const Graph& graph, NodeId node, NodeId target) {
  if (graph[node].op != Op::Pointwise || graph[node].pointwise != Pointwise::Copy) return false;
  const std::optional<StridedView> from = strided_view(graph, graph[node].inputs[0]);
  const std::optional<StridedView> to = strided_view(graph, target);
  return from && to && from->base == to->base && from->offset == to->offset && from->type == to->type;
}

// Inductor turns a cross-entropy gradient's scatter into a choice between two f32 constants, whatever type
// the scatter had, and leaves the annotation of the product that follows as it was.
bool has_stale_annotation(const Graph& graph, const Node& result, const std::optional<StatedType>& stated) {
  const auto is = [](const Node& node, Pointwise op) {
    return node.op == Op::Pointwise && node.pointwise == op;
  };
  const auto is_constant = [&](NodeId node) { return graph[node].op == Op::Full; };
  const auto chooses_constant = [&](NodeId node) {
    return is(graph[node], Pointwise::Where) && std::ranges::count_if(graph[node].inputs, is_constant) == 2;
  };
  return stated && is_half(stated->type.dtype) && result.type.dtype == DType::F32 &&
         is(result, Pointwise::Mul) && std::ranges::any_of(result.inputs, chooses_constant);
}

std::optional<Shape> shape_in(const Value& value) {
  const Value::List* list = value.as<Value::List>();
  if (!list) return std::nullopt;
  Shape shape;
  for (const Value& size : *list) {
    if (!size.as<std::int64_t>()) return std::nullopt;
    shape.push_back(*size.as<std::int64_t>());
  }
  check_shape(shape);
  return shape;
}

}  // namespace

// Field by field: GCC 12 destroys a nested aggregate twice when a later initialiser throws.
OpCall op_call(Call call, std::string target, Value::List arguments) {
  OpCall op;
  op.call = std::move(call);
  op.call.target = std::move(target);
  op.arguments = std::move(arguments);
  return op;
}

std::optional<TensorType> Importer::type_of(const Value& value) {
  const TensorId* tensor = value.as<TensorId>();
  return tensor ? std::optional(builder_.type(tensors_.read(*tensor))) : std::nullopt;
}

std::optional<Layout> Importer::layout_of(const Value& value) const {
  const TensorId* tensor = value.as<TensorId>();
  return tensor ? tensors_.layout(*tensor) : std::nullopt;
}

Result Importer::keep(NodeId node, const Value* viewed) {
  node = builder_.claim(node);
  const TensorId* source = viewed ? viewed->as<TensorId>() : nullptr;
  if (!source) return {tensors_.create(node), node};
  if (builder_.graph()[node].op == Op::Wait && tensors_.finish_collective(*source, node))
    return {*source, node};
  return {tensors_.create_view(*source, node), node};
}

Result Importer::keep_in_place(NodeId node, const Value& target) {
  const TensorId* tensor = target.as<TensorId>();
  if (!tensor) throw UserError("it needs a tensor to write to");
  const TensorType type = builder_.type(tensors_.read(*tensor));
  if (node == tensors_.read(*tensor) || copies_itself(builder_.graph(), node, tensors_.read(*tensor)))
    return {*tensor, builder_.claim(tensors_.read(*tensor)), true};
  if (target.keyword == "out" && element_count(type) == 0) {  // PyTorch resizes it
    const Result resized = keep(builder_.cast(node, type.dtype), nullptr);
    picked_views_.erase(*tensor);
    tensors_.rebind(*tensor, resized.tensor);
    return resized;
  }
  const DType made = builder_.dtype(node);
  const bool loses_kind =
      (is_float(made) && !is_float(type.dtype)) || (made != DType::Bool && type.dtype == DType::Bool);
  if (loses_kind || builder_.shape(node) != type.shape) {
    throw UserError(fmt::format("its result, {}, cannot be written to {}", to_string(builder_.type(node)),
                                to_string(type)));
  }
  node = builder_.claim(builder_.cast(node, type.dtype));
  builder_.prefer_strides(node, type.strides);
  write(*tensor, node);
  return {*tensor, node, true};
}

Value Importer::name_result(const Result& result, const std::string& name,
                            const std::optional<StatedType>& stated) {
  const TensorType type = builder_.type(result.node);
  if (stated && (stated->type.dtype != type.dtype || stated->type.shape != type.shape)) {
    throw UserError(fmt::format("the result is {}, which does not match the annotation {}", to_string(type),
                                to_string(stated->type)));
  }
  const bool has_name = builder_.graph()[result.node].name.find('#') == std::string::npos;
  if (has_name) {  // the same item taken twice
    builder_.resume_call(builder_.graph()[result.node].call.value_or(CallId{}));
    const Value same{result.tensor};
    return name_result(keep(tensors_.read(result.tensor), &same), name, stated);
  }
  limits::kNameLength.check(name.size());
  builder_.rename(result.node, name);
  if (stated && stated->stands_in) stand_ins_[result.tensor] = stated->foreign_dtype;
  if (stated && stated->has_strides && !result.in_place) {
    builder_.prefer_strides(result.node, stated->type.strides);
    tensors_.lay_out(result.tensor, {0, stated->type});
  }
  return {result.tensor};
}

// A number stays one only in Python's own arithmetic. An ATen op makes a tensor of it.
NodeId Importer::as_returned(NodeId node, const OpCall& call, const OpName& target) {
  const bool gives_number = call.among_numbers || is_among(target.op, "item _local_scalar_dense");
  if (builder_.graph()[node].is_number == gives_number) return node;
  if (gives_number) return builder_.number(node);
  return builder_.full(call.stated ? call.stated->type.dtype : promoted_type(builder_.graph(), {node}), {},
                       node);
}

// The results that have gaps or an offset in PyTorch, which their nodes do not show.
void Importer::lay_out_result(const Value& result, const OpCall& call, const OpName& target) {
  std::optional<Layout> layout = layout_of(result);
  if (!layout || target.in_place) return;
  if (is_among(target.op, "slice_scatter select_scatter diagonal_scatter")) {
    const std::optional<Layout> self = layout_of(call.arguments.at(0));
    if (self && self->offset > 0 && is_dense(self->type))
      tensors_.lay_out(std::get<TensorId>(result.held), *self);
    // PyTorch copies self's whole storage.
    if (self && !is_dense(self->type)) tensors_.lose_gaps(std::get<TensorId>(result.held));
  } else if (is_among(target.op, "empty_strided new_empty_strided inductor_force_stride_order")) {
    const OpRow& row = *find_op(target);
    layout->type.strides = Arguments(row.parameters, call.arguments, tensors_, {}).integers("stride");
    tensors_.lay_out(std::get<TensorId>(result.held), *layout);
  }
}

Value Importer::keep_updates(const Updates& updates, const OpCall& call, bool in_place) {
  Value::List items;
  for (const std::vector<NodeId>& nodes : updates) {
    const Value& argument = call.arguments.at(items.size());
    const bool is_list = argument.as<Value::List>() != nullptr;
    Value::List members;
    for (const NodeId node : nodes) {
      const Value& target = is_list ? member_of(argument, members.size()) : argument;
      members.emplace_back();
      if (!in_place) {
        members.back().held = keep(node, nullptr);
      } else if (node != tensors_.read(std::get<TensorId>(target.held))) {
        members.back().held = keep_in_place(node, target);
      }
    }
    items.push_back(is_list ? Value{std::move(members)} : members.at(0));
  }
  const Result* first = items.at(0).as<Result>();
  return in_place && first ? name_result(*first, call.call.name, call.stated) : Value{std::move(items)};
}

Value Importer::keep_results(const Results& results, const OpCall& call, const OpName& target,
                             bool are_views) {
  if (const auto* updates = std::get_if<Updates>(&results))
    return keep_updates(*updates, call, target.in_place);
  const Value* written = written_argument(call);
  const auto viewed = [&](std::size_t position) {
    return are_views ? viewed_tensor(call, position) : nullptr;
  };
  if (const NodeId* made = std::get_if<NodeId>(&results)) {
    NodeId node = as_returned(*made, call, target);
    if (has_stale_annotation(builder_.graph(), builder_.graph()[node], call.stated))
      node = builder_.cast(node, call.stated->type.dtype);
    Value result = name_result(written ? keep_in_place(node, *written) : keep(node, viewed(0)),
                               call.call.name, call.stated);
    if (!written) lay_out_result(result, call, target);
    return result;
  }
  if (call.stated) throw UserError("the result is a tuple, which does not match the annotation");
  Value::List items;
  for (const std::optional<NodeId>& node : std::get<Tuple>(results)) {
    Value made;
    if (node)
      made.held = written ? keep_in_place(*node, member_of(*written, items.size()))
                          : keep(*node, viewed(items.size()));
    items.push_back(std::move(made));
  }
  return {std::move(items)};
}

Value Importer::build(const OpCall& call) {
  OpName target = without_out(parse_target(call.call.target));
  if (target.op == "view" && call.arguments.size() == 2 && call.arguments[1].as<DType>())
    target.overload = "dtype";
  const OpRow* each = find_foreach_op(target);
  const OpRow* row = each ? each : find_op(target);
  if (!row) throw Unsupported();

  const auto is_out = [](const Value& argument) { return argument.keyword == "out"; };
  Value::List operands;
  const bool drops_out = std::ranges::any_of(call.arguments, is_out) && !is_among("out", row->parameters);
  if (drops_out) std::ranges::remove_copy_if(call.arguments, std::back_inserter(operands), is_out);
  const Value::List& given = drops_out ? operands : call.arguments;
  const TensorType* stated = call.stated ? &call.stated->type : nullptr;
  const Results results =
      each ? build_foreach(builder_, tensors_, *each, given)
           : row->build(builder_, {row->parameters, given, tensors_, call.used_items, stated});
  if (each) builder_.mark_foreach();

  // An op that is not elementwise may compute in the type of `out`.
  const NodeId* node = std::get_if<NodeId>(&results);
  const Value* out = drops_out ? written_argument(call) : nullptr;
  const std::optional<TensorType> out_type = out ? type_of(*out) : std::nullopt;
  if (node && out_type && out_type->dtype != builder_.dtype(*node) && row->kind != OpKind::Elementwise)
    throw Unsupported();
  return keep_results(results, call, target, row->kind == OpKind::View || row->kind == OpKind::MayView);
}

Value Importer::build_or_opaque(const OpCall& call) {
  try {
    return involves_stand_in(call) ? build_with_stand_in(call) : build(call);
  } catch (const Unsupported&) {
    return build_opaque(call);
  } catch (const ArgumentMismatch&) {
    if (!call.trusts_stated) throw;
    return build_opaque(call);
  } catch (const OverLimit&) {
    throw;
  } catch (const UserError&) {
    if (!call.trusts_stated || !states_a_type(call)) throw;
    return build_opaque(call);
  }
}

// The op that returns the view which an in-place op turns its tensor into.
OpCall Importer::as_view(const OpCall& call) const {
  const OpName target = parse_target(call.call.target);
  const Value::List& given = call.arguments;
  OpCall pure = call;
  pure.call.target = fmt::format("{}.{}.{}", target.space, target.op, target.overload);
  const std::optional<Layout> second = given.size() > 1 ? layout_of(given[1]) : std::nullopt;
  if (target.op == "set" && given.size() == 2) {
    pure.call.target = "aten.alias.default";
    pure.arguments = {{given[1].held}};
  } else if (target.op == "set" && given.size() == 5 && second && given[2].as<std::int64_t>()) {
    const std::int64_t offset = std::min(*given[2].as<std::int64_t>(), limits::kMaxElements);
    pure.call.target = "aten.as_strided.default";
    pure.arguments = {{given[1].held},
                      {given[3].held},
                      {given[4].held},
                      {second->offset / size_of(second->type.dtype) + offset}};
  } else if (is_among(target.op, "resize resize_as") && given.size() == 2) {
    const std::optional<Layout> own = layout_of(given[0]);
    const std::optional<Shape> shape = second ? second->type.shape : shape_in(given[1]);
    if (!own || !shape || element_count(*shape) > element_count(own->type)) return pure;
    const Shape strides =
        *shape == own->type.shape ? own->type.strides : contiguous(own->type.dtype, *shape).strides;
    pure.call.target = "aten.as_strided.default";
    pure.arguments = {{given[0].held}, list_of(*shape), list_of(strides)};
  }
  return pure;
}

// The tensor's names then stand for the new view.
Value Importer::change_view(const OpCall& call) {
  Value view = build_or_opaque(as_view(call));
  const TensorId* tensor = call.arguments.empty() ? nullptr : call.arguments[0].as<TensorId>();
  if (!tensor || !view.as<TensorId>()) return view;
  picked_views_.erase(*tensor);
  tensors_.rebind(*tensor, std::get<TensorId>(view.held));
  return {*tensor};
}

Value Importer::prepared(const Preparation& step, const Value& argument) {
  const OpRow* row = find_op(parse_target(step.target));
  ensure(row != nullptr, "'{}' has no row", step.target);
  Value::List arguments{{argument.held}};
  arguments.insert(arguments.end(), step.others.begin(), step.others.end());
  const Results made = row->build(builder_, {row->parameters, arguments, tensors_, {}});
  return {tensors_.create_view(std::get<TensorId>(argument.held), std::get<NodeId>(made)), argument.keyword};
}

Value Importer::call(const OpCall& call) {
  limits::kNameLength.check(std::max(call.call.name.size(), call.call.target.size()));
  builder_.begin_call(call.call);
  if (changes_view(parse_target(call.call.target))) return change_view(call);
  if (call.preparations.empty() && !call.picks_a_view) return build_or_opaque(call);
  OpCall ready = call;
  for (const Preparation& step : call.preparations) {
    Value& argument = ready.arguments.at(step.argument);
    if (argument.as<TensorId>() && is_known(argument)) argument = prepared(step, argument);
  }
  Value result = build_or_opaque(ready);
  if (call.picks_a_view && result.as<TensorId>()) add_picked_view(*result.as<TensorId>(), ready);
  return result;
}

Value Importer::item(const std::string& name, const Value& tuple, std::int64_t index,
                     const std::optional<StatedType>& stated) {
  if (const Untyped* untyped = tuple.as<Untyped>()) return opaque_item(name, untyped->call, index, stated);
  const Value::List* items = tuple.as<Value::List>();
  if (!items) throw UserError("it is not a tuple");
  if (index < -std::ssize(*items) || index >= std::ssize(*items)) {
    throw UserError(fmt::format("there is no item {} among its {}", index, counted(items->size(), "result")));
  }
  const Value& chosen = (*items)[index < 0 ? index + std::ssize(*items) : index];
  if (const Result* result = chosen.as<Result>()) {
    // Devices and versions differ in the type of a norm's statistics.
    const DType made = builder_.dtype(result->node);
    if (!stated || result->in_place || made == stated->type.dtype || !is_float(made) ||
        !is_float(stated->type.dtype))
      return name_result(*result, name, stated);
    builder_.resume_call(builder_.graph()[result->node].call.value_or(CallId{}));
    return name_result(keep(builder_.cast(tensors_.read(result->tensor), stated->type.dtype), nullptr), name,
                       stated);
  }
  if (stated)
    throw UserError(fmt::format("item {} is not a tensor, which does not match the annotation", index));
  return chosen;
}

void Importer::collect_outputs(const Value& value, std::vector<std::optional<NodeId>>& outputs) {
  if (const Value::List* list = value.as<Value::List>()) {
    for (const Value& member : *list) collect_outputs(member, outputs);
    return;
  }
  std::optional<NodeId>& output = outputs.emplace_back();
  if (const TensorId* tensor = value.as<TensorId>()) output = tensors_.read(*tensor);
  if (const Result* result = value.as<Result>()) output = tensors_.read(result->tensor);
  if (const Untyped* untyped = value.as<Untyped>()) output = *unknown_.insert(untyped->call).first;
}

void Importer::seed_between(TensorId tensor, std::int64_t low, std::int64_t high) {
  const NodeId base = base_of(builder_.graph(), node_of(tensor));
  if (builder_.graph()[base].op == Op::Input && std::ranges::count(ranges_, base, &InputRange::input) == 0)
    ranges_.push_back({base, static_cast<double>(low), static_cast<double>(high)});
}

Graph Importer::finish(const Value& returned) && {
  std::vector<std::optional<NodeId>> outputs;
  collect_outputs(returned, outputs);
  const std::vector<GraphBuilder::FinalValue> changed = tensors_.changed_inputs();
  require_whole_storages(changed);
  Graph graph = std::move(builder_).finish(std::move(outputs), changed);
  graph.ranges = std::move(ranges_);
  describe_inputs(graph);
  describe_unknowns(graph);
  return graph;
}

// x[i] for a 0-d integer tensor i is a view that no strides describe. It keeps tensors of its own, as later
// lines may change what the call's arguments stand for.
void Importer::add_picked_view(TensorId view, const OpCall& call) {
  const TensorId source = std::get<TensorId>(call.arguments.at(0).held);
  tensors_.may_view(view, source);
  if (!is_known(call.arguments[0])) return;
  Value::List indices = std::get<Value::List>(call.arguments.at(1).held);
  for (Value& index : indices) {
    if (const TensorId* tensor = index.as<TensorId>()) index.held = tensors_.create(tensors_.read(*tensor));
  }
  picked_views_[view] = {tensors_.create_view(source, tensors_.read(source)), std::move(indices)};
}

// A write to a picked view is put back into its source. Any other write to either makes the other opaque.
void Importer::write(TensorId tensor, NodeId value) {
  const auto picked = picked_views_.find(tensor);
  if (picked == picked_views_.end()) return tensors_.write(tensor, value);
  const auto& [source, indices] = picked->second;
  const TensorId written = tensors_.create(value);
  const OpRow& put = *find_op(parse_target("aten.index_put"));
  const Value::List arguments{{source}, {indices}, {written}};
  tensors_.write(source, std::get<NodeId>(put.build(builder_, {put.parameters, arguments, tensors_, {}})));
  tensors_.rebind(tensor, tensors_.create(value));
  tensors_.may_view(tensor, source);
}

}  // namespace fusescope::aten
