#include "engine/import/pt2/graph_reader.h"

#include <algorithm>
#include <limits>

#include "engine/import/model/module_path.h"
#include "engine/import/model/stack_trace.h"
#include "engine/import/symbolic/assertions.h"
#include "engine/support/limits.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::pt2 {
namespace {

using aten::Value;

constexpr std::string_view kOpPrefix = "torch.ops.";

/// The names of an argument's tensors, with an empty one for each of its other parts.
void collect_names(const Json& one_of, std::vector<std::string>& names) {
  const Choice argument = choice_in(one_of);
  const auto collect_item = [&](const Json& item) {
    const Json& tensor = item.is_string() || item.contains("name") ? item : choice_in(item).value;
    names.push_back(tensor.is_string() || tensor.contains("name") ? tensor_name(tensor) : "");
  };
  if (is_among(argument.kind, "as_tensor as_optional_tensor")) return collect_item(argument.value);
  if (argument.kind == "as_string_to_argument") {
    for (const Json& item : argument.value) collect_names(item, names);
    return;
  }
  if (argument.kind == "as_nested_tensors") {
    for (const Json& list : items_of(argument.value)) std::ranges::for_each(items_of(list), collect_item);
    return;
  }
  if (!is_among(argument.kind, "as_tensors as_optional_tensors")) return names.push_back("");
  for (const Json& item : items_of(argument.value)) collect_item(item);
}

std::vector<std::string> names_in(const Json& arguments) {
  std::vector<std::string> names;
  for (const Json& one : items_of(arguments)) collect_names(one.contains("arg") ? one.at("arg") : one, names);
  return names;
}

/// The same, with the names of symbolic numbers too.
std::vector<std::string> value_names(const Json& arguments) {
  std::vector<std::string> names;
  for (const Json& one : items_of(arguments)) {
    if (const std::optional<NamedNumber> number = named_number(one)) {
      names.push_back(number->name);
    } else {
      collect_names(one, names);
    }
  }
  return names;
}

double real_number(const Json& number) {
  if (!number.is_string()) return number.get<double>();
  if (number == "NaN") return std::numeric_limits<double>::quiet_NaN();
  return (number == "-Infinity" ? -1 : 1) * std::numeric_limits<double>::infinity();
}

aten::Word memory_format(std::int64_t number) {
  constexpr std::array kNames{"contiguous_format", "channels_last", "channels_last_3d", "preserve_format"};
  return {fmt::format("torch.{}", number >= 1 && number <= 3 ? kNames[number - 1] : kNames.back())};
}

Value dtype_argument(const ScalarType& type) {
  return type.foreign.empty() ? Value{type.dtype} : Value{aten::Word{std::string(type.in_torch)}};
}

const aten::OpRow* row_for(const std::string& target) {
  const aten::OpName name = aten::parse_target(target);
  return name.op.starts_with("_foreach_") ? nullptr : aten::find_op(name);
}

/// Before PyTorch 2.7 the file does not say which arguments were positional, and it leaves out defaults. The
/// op table does not use all of the schema's names, so an argument keeps its position unless its name says
/// otherwise.
bool needs_keyword(const std::string& name, std::size_t position, const aten::OpRow* row) {
  if (row) {
    const std::vector<std::string> parameters = split(row->parameters, ' ');
    const auto found = std::ranges::find(parameters, name);
    if (found != parameters.end()) return found - parameters.begin() != static_cast<std::ptrdiff_t>(position);
  }
  return is_among(name, "alpha device layout pin_memory requires_grad non_blocking memory_format out");
}

}  // namespace

GraphReader::GraphReader(Context& context, const Json& graph, int depth, bool autocast)
    : context_(context), graph_(graph), depth_(depth), autocast_(autocast) {
  limits::kSubgraphDepth.check(depth);
  const auto use = [&](const Json& arguments) {
    for (std::string& name : names_in(arguments)) used_.insert(std::move(name));
  };
  for (const Json& node : items_of(graph.at("nodes"))) use(node.at("inputs"));
  use(graph.at("outputs"));
}

const Value& GraphReader::defined(const std::string& name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) throw UserError(fmt::format("'{}' is not defined", name));
  return found->second;
}

/// The file also has each such value as an expression of symbols, which serves where no node computes it.
Value GraphReader::number(const Json& one_of, const char* table) {
  const Choice form = choice_in(one_of);
  if (form.kind != "as_name") return argument(one_of);
  const auto& name = form.value.get_ref<const std::string&>();
  if (!values_.contains(name)) return context_.sizes.value(graph_.at(table).at(name), is_for_an_op_);
  if (is_for_an_op_ && !floats_read_.contains(name)) context_.sizes.name_symbols(graph_.at(table).at(name));
  return values_[name];
}

Value GraphReader::value_of(std::string_view kind, const Json& value) {
  const auto list_of = [&](const auto& read_item) {
    Value::List list;
    for (const Json& item : value) list.push_back(read_item(item));
    return Value{std::move(list)};
  };
  if (kind.ends_with('s') && value.is_array()) {
    std::string_view each = kind.substr(0, kind.size() - 1);
    if (kind == "as_nested_tensors") each = "as_tensors";
    if (kind == "as_int_lists") each = "as_ints";
    if (kind == "as_float_lists") each = "as_floats";
    return list_of([&](const Json& item) { return value_of(each, item); });
  }
  // Only an opaque call takes a dict, and it must be seen to read the tensors there.
  if (kind == "as_string_to_argument") {
    Value::List entries;
    for (const auto& [key, item] : value.items()) entries.push_back({argument(item).held, key});
    return {std::move(entries)};
  }
  if (kind == "as_tensor") return defined(tensor_name(value));
  if (kind == "as_int") return {integer_in(value)};
  if (kind == "as_float") return {real_number(value)};
  if (kind == "as_bool") return {value.get<bool>()};
  if (kind == "as_string" || kind == "as_operator") return {aten::Word{value.get<std::string>()}};
  if (kind == "as_sym_int") return number(value, "sym_int_values");
  if (kind == "as_sym_float") return number(value, "sym_float_values");
  if (kind == "as_sym_bool") return number(value, "sym_bool_values");
  if (kind == "as_scalar_type") return dtype_argument(scalar_type(integer_in(value)));
  if (kind == "as_memory_format") return {memory_format(integer_in(value))};
  if (kind == "as_optional_tensor") {
    const Choice held = choice_in(value);
    return held.kind == "as_tensor" ? defined(tensor_name(held.value)) : Value{};
  }
  return kind == "as_none" ? Value{} : Value{aten::Word{std::string(kind)}};
}

Value GraphReader::argument(const Json& one_of) {
  const Choice given = choice_in(one_of);
  return value_of(given.kind, given.value);
}

Value::List GraphReader::arguments(const Json& node, const std::string& target) {
  constexpr int kKeyword = 2;
  Value::List all;
  for (const Json& input : items_of(node.at("inputs"))) {
    const auto name = input.at("name").get<std::string>();
    const bool has_kind = input.contains("kind") && input.at("kind").is_number() && input.at("kind") != 0;
    const bool follows_keyword = !all.empty() && !all.back().keyword.empty();
    const bool by_keyword = has_kind ? input.at("kind") == kKeyword
                                     : follows_keyword || needs_keyword(name, all.size(), row_for(target));
    Value value = argument(input.at("arg"));
    value.keyword = by_keyword ? name : "";
    if (!by_keyword || !value.is_none()) all.push_back(std::move(value));
  }
  return all;
}

std::optional<aten::StatedType> GraphReader::stated(const std::string& name) {
  const Json* meta = tensor_meta(graph_, name);
  return meta ? std::optional(context_.sizes.type(*meta)) : std::nullopt;
}

/// Under autocast, the file has no node for the casts of an op's operands. They follow from its result's
/// type.
void GraphReader::cast_operands(aten::OpCall& op) {
  const aten::OpRow* row = row_for(op.call.target);
  const bool in_place = op.call.target.find("_.") != std::string::npos;
  if (!op.stated || !is_float(op.stated->type.dtype) || !row || row->kind != aten::OpKind::Plain || in_place)
    return;
  for (Value& operand : op.arguments) {
    const aten::TensorId* tensor = operand.as<aten::TensorId>();
    if (!tensor) continue;
    const DType dtype = context_.importer.graph()[context_.importer.node_of(*tensor)].type.dtype;
    if (!is_float(dtype) || dtype == op.stated->type.dtype) continue;
    const Call cast{.name = context_.names.take(op.call.name + "_autocast"),
                    .source = op.call.source,
                    .module = op.call.module};
    const Value::List arguments{{*tensor}, {op.stated->type.dtype}};
    operand.held =
        context_.importer.call(aten::op_call(cast, "prims.convert_element_type.default", arguments)).held;
  }
}

void GraphReader::add_call(const Json& node, const Call& call, const std::vector<std::string>& results,
                           bool is_tuple) {
  aten::OpCall op = aten::op_call(call, call.target, arguments(node, call.target));
  if (!is_tuple) op.stated = stated(results[0]);
  for (std::int64_t i = 0; is_tuple && i < std::ssize(results); ++i) {
    const std::optional<aten::StatedType> type =
        used_.contains(results[i]) ? stated(results[i]) : std::nullopt;
    if (type) op.used_items[i] = type->type;
  }
  if (autocast_) cast_operands(op);
  context_.numbers.follow_default_dtype(op);
  const Value value = context_.numbers.call(op);
  if (!is_tuple) return define(results[0], value);
  for (const auto& [i, type] : op.used_items) {
    define(results[i], context_.importer.item(context_.names.take(results[i]), value, i, stated(results[i])));
  }
}

/// A `with torch.no_grad()` or `with torch.autocast(...)` block. Its settings come before its graph, and its
/// operands after.
void GraphReader::inline_region(const Json& node, const std::string& target) {
  const Json::array_t& inputs = items_of(node.at("inputs"));
  const auto body = std::ranges::find_if(
      inputs, [](const Json& input) { return choice_in(input.at("arg")).kind == "as_graph"; });
  if (body == inputs.end()) throw UserError("it has no graph");
  const Json& graph = choice_in(body->at("arg")).value.at("graph");
  const bool autocast =
      target.ends_with("autocast") ? choice_in(node.at("inputs").at(2).at("arg")).value == true : autocast_;
  GraphReader inner(context_, graph, depth_ + 1, autocast);
  auto operand = body + 1;
  for (const std::string& name : value_names(graph.at("inputs"))) {
    if (operand == inputs.end()) throw UserError("its graph takes more operands than it is given");
    if (!name.empty()) inner.define(name, argument(operand->at("arg")));
    ++operand;
  }
  const Value::List outputs = inner.run();
  const std::vector<std::string> results = value_names(node.at("outputs"));
  for (std::size_t i = 0; i < std::min(results.size(), outputs.size()); ++i) define(results[i], outputs[i]);
}

/// A node whose one result is a number.
void GraphReader::add_number(const Json& node, const NamedNumber& result, Call call) {
  is_for_an_op_ = false;
  const Value::List given = arguments(node, call.target);
  is_for_an_op_ = true;
  symbolic::Numbers& numbers = context_.numbers;
  const auto stated = [&] { return context_.sizes.value(graph_.at(result.table).at(result.name), false); };
  if (call.target.starts_with("aten.sym_")) return define(result.name, stated());
  call.name = context_.names.take(result.name);
  const std::optional<TensorType> read =
      given.size() == 1 ? context_.importer.type_of(given[0]) : std::nullopt;
  if (read && is_among(call.target, "aten.item.default aten._local_scalar_dense.default") &&
      !context_.importer.stands_in(given[0])) {
    if (is_float(read->dtype)) floats_read_.insert(result.name);
    return define(result.name, numbers.read(call, given[0], stated()));
  }
  if (!node.at("target").get_ref<const std::string&>().starts_with(kOpPrefix)) {
    const std::optional<Value> computed = numbers.compute(call.target, given, call);
    return define(result.name, computed ? *computed : stated());
  }
  define(result.name, numbers.result(call, stated(), [&](const std::optional<aten::StatedType>& type) {
    aten::OpCall op = aten::op_call(call, call.target, given);
    op.stated = type;
    return numbers.call(std::move(op));
  }));
}

bool GraphReader::follow_assertion(const Json& node, const std::string& target) {
  if (!has(target, "_assert") && !has(target, "sym_constrain")) return false;
  is_for_an_op_ = false;
  const Value::List given = arguments(node, target);
  is_for_an_op_ = true;
  return symbolic::follow_assertion(context_.sizes.symbols(), std::string(kOpPrefix) + target, given, 0);
}

void GraphReader::add_node(const Json& node, const std::string& name) {
  std::string target = node.at("target").get<std::string>();
  if (target.starts_with(kOpPrefix)) target.erase(0, kOpPrefix.size());
  if (is_among(target, "higher_order.wrap_with_set_grad_enabled higher_order.wrap_with_autocast"))
    return inline_region(node, target);
  if (follow_assertion(node, target)) return;

  const Json::array_t& outputs = items_of(node.at("outputs"));
  const std::string_view kind = outputs.size() == 1 ? choice_in(outputs[0]).kind : "";
  Call call{.target = target};
  call.source = source_in_trace(node.at("metadata").value("stack_trace", ""));
  call.module = module_in_stack(node.at("metadata").value("nn_module_stack", ""));
  if (kind.starts_with("as_sym_")) {
    if (const std::optional<NamedNumber> result = named_number(outputs[0]))
      add_number(node, *result, std::move(call));
    return;
  }
  call.name = context_.names.take(name);
  add_call(node, call, names_in(node.at("outputs")), kind != "as_tensor");
}

Value::List GraphReader::run() {
  for (const Json& node : items_of(graph_.at("nodes"))) {
    const auto target = node.at("target").get<std::string>();
    const Json& outputs = node.at("outputs");
    std::vector<std::string> parts = split(target, '.');
    parts.resize(4);
    std::string name =
        node.contains("name") && node.at("name").is_string() ? node.at("name").get<std::string>() : parts[3];
    if (outputs.size() == 1 && choice_in(outputs.at(0)).kind == "as_tensor") name = names_in(outputs)[0];
    try {
      add_node(node, name);
    } catch (const OverLimit& error) {
      throw OverLimit(fmt::format("'{}' ({}): {}", name, target, error.what()));
    } catch (const UserError& error) {
      throw UserError(fmt::format("'{}' ({}): {}", name, target, error.what()));
    }
  }
  Value::List outputs;
  is_for_an_op_ = false;
  for (const Json& output : items_of(graph_.at("outputs"))) outputs.push_back(argument(output));
  return outputs;
}

}  // namespace fusescope::pt2
