#include "engine/import/aten/score_mod.h"

#include <algorithm>

#include "engine/support/scan.h"

namespace fusescope::aten {
namespace {

bool is_activation(const OpRow* row) {
  return std::ranges::any_of(kActivationRows, [&](const OpRow& each) { return &each == row; });
}

bool keeps_elements_apart(const OpName& target) {
  const OpRow* row = find_op(target);
  return row != nullptr && !target.in_place &&
         (row->kind == OpKind::Elementwise || is_activation(row) ||
          is_among(
              target.op,
              "alias detach clone to _to_copy convert_element_type masked_fill where ones_like zeros_like "
              "full_like new_ones new_zeros new_full _assert_tensor_metadata"));
}

}  // namespace

bool ScoreMod::varies(const Value& value) const {
  if (const Value::List* list = value.as<Value::List>())
    return std::ranges::any_of(*list, [&](const Value& member) { return varies(member); });
  return value.as<TensorId>() != nullptr && varying_.contains(*value.as<TensorId>());
}

bool ScoreMod::is_scalar(const Value& value) {
  if (value.as<Value::List>()) return !varies(value);
  const std::optional<TensorType> type = importer_.type_of(value);
  return !type || (varies(value) ? !partly_indexed_.contains(*value.as<TensorId>()) : type->shape.empty());
}

Value ScoreMod::call(OpCall op, const Make& make) {
  if (!varies({op.arguments})) return make(std::move(op));
  const OpName target = parse_target(op.call.target);
  if (target.op == "zeros_and_scatter") return scatter_gradient(op, make);
  op.stated.reset();
  op.trusts_stated = false;
  if (target.op == "index") return index(std::move(op), make);
  if (!keeps_elements_apart(target) ||
      !std::ranges::all_of(op.arguments, [&](const Value& argument) { return is_scalar(argument); }))
    throw Unsupported();
  // An activation's backward does not broadcast.
  for (Value& argument : op.arguments) {
    if (target.op.ends_with("_backward") && argument.as<TensorId>())
      argument.held = expanded(op, argument, make).held;
  }
  Value result = make(std::move(op));
  if (result.as<TensorId>() && !target.op.starts_with("new_")) add_varying(result);
  return result;
}

OpCall ScoreMod::helper(const OpCall& owner, std::string target, Value::List arguments) {
  Call call = owner.call;
  call.name += fmt::format(".{}", helpers_++);
  return op_call(std::move(call), std::move(target), std::move(arguments));
}

Value ScoreMod::expanded(const OpCall& owner, const Value& scalar, const Make& make) {
  return make(helper(owner, "aten.expand.default", {{scalar.held}, list_of(scores_)}));
}

// x[i][j] becomes x[i, j].
Value ScoreMod::index(OpCall op, const Make& make) {
  const auto is_position = [&](const Value& value) { return value.as<TensorId>() && is_scalar(value); };
  const Value::List* given = op.arguments.size() == 2 ? op.arguments[1].as<Value::List>() : nullptr;
  if (!given || !op.arguments[0].as<TensorId>() || !std::ranges::all_of(*given, is_position))
    throw Unsupported();
  PartlyIndexed whole{op.arguments[0]};
  if (const auto earlier = partly_indexed_.find(*op.arguments[0].as<TensorId>());
      earlier != partly_indexed_.end())
    whole = earlier->second;
  if (varies(whole.source)) throw Unsupported();
  whole.indices.insert(whole.indices.end(), given->begin(), given->end());
  op.arguments = {whole.source, {whole.indices}};
  op.picks_a_view = false;
  Value result = make(std::move(op));
  add_varying(result);
  if (importer_.type_of(result).value().shape.size() > scores_.size())
    partly_indexed_[*result.as<TensorId>()] = std::move(whole);
  return result;
}

// The gradient of a tensor that the subgraph indexes: each score adds its value at its position.
Value ScoreMod::scatter_gradient(const OpCall& op, const Make& make) {
  const Value::List* indices = op.arguments.size() == 3 ? op.arguments[1].as<Value::List>() : nullptr;
  const std::optional<TensorType> type = indices ? importer_.type_of(op.arguments[2]) : std::nullopt;
  if (!type || !is_scalar(op.arguments[2])) throw Unsupported();
  Value::List positions;
  for (const Value& index : *indices) {
    if (!is_scalar(index)) throw Unsupported();
    positions.push_back(expanded(op, index, make));
  }
  const Value zeros = make(helper(op, "aten.zeros.default", {op.arguments[0], {type->dtype, "dtype"}}));
  return make(op_call(op.call, "aten.index_put.default", {zeros, {positions}, op.arguments[2], {true}}));
}

}  // namespace fusescope::aten
