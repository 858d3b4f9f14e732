#include "engine/import/fx/interpreter.h"

#include <algorithm>
#include <unordered_map>

#include "engine/import/fx/parser.h"
#include "engine/import/fx/python_calls.h"
#include "engine/import/fx/scalars.h"
#include "engine/import/scan.h"
#include "engine/support/text.h"

namespace fusescope::fx {
namespace {

using aten::Value;

constexpr std::string_view kOpPrefix = "torch.ops.";

/// The higher-order ops that call their subgraph once, on the arguments that follow it.
constexpr std::string_view kPlainWrappers =
    "wrap wrap_with_set_grad_enabled wrap_with_autocast tag_activation_checkpoint invoke_subgraph "
    "hints_wrapper invoke_quant strict_mode";

// "fc.weight", from "self.fc.weight".
std::string_view attribute_name(std::string_view path) {
  return path.starts_with("self.") ? path.substr(5) : path;
}

// Of a list and the lists in it. A list may hold another several times, so a few lines could make billions.
std::int64_t count_items(const Value& value, int depth = 0) {
  const Value::List* list = value.as<Value::List>();
  if (!list) return 0;
  limits::kBracketDepth.check(depth + 1);
  std::int64_t count = std::ssize(*list);
  for (const Value& item : *list) count += count_items(item, depth + 1);
  return count;
}

/// What the scopes of one graph share.
struct Build : Context {
  aten::Importer importer;
  int unnamed_calls = 0;
  std::size_t inlined_statements = 0;
  std::int64_t copied_items = 0;
  std::map<std::string, double> constant_values;
  std::vector<std::string> untyped_attributes;
};

/// One run through a function's lines.
class Scope {
 public:
  /// The names of its nodes start with `prefix`.
  Scope(Build& build, const GraphText& text, const Function& function, std::string prefix)
      : build_(build), text_(text), function_(function), prefix_(std::move(prefix)) {}

  void check_new(const Statement& statement) const {
    const auto earlier = names_.find(statement.name);
    if (earlier == names_.end()) return;
    throw UserError(fmt::format("'{}' is already defined, on line {}", statement.name, earlier->second.line));
  }

  void define(const Statement& statement, Value value) {
    value.keyword.clear();
    if (!statement.name.empty()) names_[statement.name] = {std::move(value), statement.line};
  }

  /// Returns what the function does.
  Value run() {
    each_statement([&](const Statement& statement) { look_ahead(statement); });
    for (const Statement& statement : function_.body) {
      if (!takes_item(statement.value)) note_other_uses(statement.value);
    }
    note_other_uses(function_.returned.value);
    each_statement([&](const Statement& statement) { add_attribute(statement); });
    each_statement([&](const Statement& statement) {
      check_new(statement);
      define(statement, value_of(statement));
    });
    Value returned;
    at_line(build_.file, function_.returned, [&] { returned = evaluate(function_.returned.value); });
    return returned;
  }

 private:
  using Kind = Expression::Kind;

  struct Definition {
    Value value;
    int line = 0;
  };

  template <typename Action>
  void each_statement(const Action& action) {
    for (const Statement& statement : function_.body)
      at_line(build_.file, statement, [&] { action(statement); });
  }

  std::string node_name(const Statement& statement) {
    if (statement.name.empty()) return fmt::format("unnamed@{}", ++build_.unnamed_calls);
    return std::string(prefix_).append(statement.name);
  }

  std::optional<aten::StatedType> stated_type(const Statement& statement) {
    if (!build_.options.inputs.empty()) {
      if (auto given = given_type(build_.options, prefix_ + std::string(statement.name))) return given;
    }
    return build_.sizes.stated_type(statement);
  }

  static bool takes_item(const Expression& value) {
    return value.calls(kGetItem) && value.items.size() == 2 && value.items[1].kind == Kind::Integer;
  }

  // What a line says of an earlier value: that an item of it is taken, or the type of a constant's copy.
  void look_ahead(const Statement& statement) {
    const Expression& value = statement.value;
    if (takes_item(value)) {
      const std::optional<aten::StatedType> stated = stated_type(statement);
      used_items_[value.items[0].text][value.items[1].integer] =
          stated ? std::optional(stated->type) : std::nullopt;
    } else if (value.text.starts_with("torch.ops.aten.lift_fresh") && !value.items.empty()) {
      copy_types_[value.items[0].text] = stated_type(statement);
    }
  }

  // A tuple that is used in any other way, as in t.indices or `return t`, needs more than its first item.
  void note_other_uses(const Expression& value) {
    if (value.kind == Kind::Name) {
      const auto used = used_items_.find(value.text.substr(0, value.text.find('.')));
      if (used != used_items_.end()) used->second.try_emplace(1);
    }
    for (const Expression& item : value.items) note_other_uses(item);
  }

  const GraphText* subgraph_named(std::string_view name) const {
    const auto found = std::ranges::find(text_.subgraphs, attribute_name(name), &GraphText::class_name);
    return found == text_.subgraphs.end() ? nullptr : &*found;
  }

  // A dump has no values for the module's tensors, so they are inputs too. Anything else is known by its
  // name.
  void add_attribute(const Statement& statement) {
    const std::string_view path = statement.value.text;
    if (!statement.value.of_module || statement.value.kind != Kind::Name || attributes_.contains(path))
      return;
    std::optional<aten::StatedType> type = stated_type(statement);
    if (!type) type = copy_types_[statement.name];
    const auto constant = build_.repro.constants.find(attribute_name(path));
    if (prefix_.empty() && constant != build_.repro.constants.end()) {
      if (!type) type = build_.sizes.type(constant->second.type);
      if (const auto& value = constant->second.value) build_.constant_values[node_name(statement)] = *value;
    }
    attributes_[path] = type ? build_.importer.input(node_name(statement), type->type, type->stands_in)
                             : Value{aten::Word{std::string(path)}};
    if (!type) untyped_attributes_[path] = statement.name;
  }

  Value value_of(const Statement& statement) {
    const Expression& value = statement.value;
    if (value.kind == Kind::Name && value.of_module) return attributes_.at(value.text);
    if (value.kind != Kind::Name && value.kind != Kind::Call && value.kind != Kind::Method)
      return evaluate(value);

    // Without a copy of the tuple, as a _foreach call's has thousands of items and a line for each.
    if (takes_item(value) && value.items[0].kind == Kind::Name) {
      const auto tuple = names_.find(value.items[0].text);
      if (tuple != names_.end() && tuple->second.value.as<Value::List>())
        return item(statement, tuple->second.value, value.items[1].integer);
    }

    // x.sum(1) and x.T are functions of x.
    const std::size_t dot = value.text.find('.');
    const bool has_owner =
        dot != std::string_view::npos && !value.of_module && names_.contains(value.text.substr(0, dot));
    if (value.kind == Kind::Name && !has_owner) return evaluate(value);
    Value::List arguments = evaluate_arguments(value);
    if (has_owner) arguments.insert(arguments.begin(), defined(value.text.substr(0, dot)));
    if (has_owner || value.kind == Kind::Method)
      return call_method(statement, last_part(value.text), std::move(arguments));
    if (value.calls("getattr") || value.calls("builtins.getattr")) {
      const aten::Word* name = arguments.size() == 2 ? arguments[1].as<aten::Word>() : nullptr;
      if (name) return call_method(statement, name->text, {arguments[0]});
    }
    return call(statement, value.text, std::move(arguments));
  }

  Value call_method(const Statement& statement, std::string_view name, Value::List arguments) {
    const bool is_field =
        is_among(name, "values indices") && arguments.size() == 1 && !arguments[0].as<aten::TensorId>();
    if (is_field) return item(statement, arguments[0], name == "values" ? 0 : 1);
    return call(statement, std::string(kMethodPrefix).append(name), std::move(arguments));
  }

  Value call(const Statement& statement, std::string_view function, Value::List arguments) {
    if (has_no_effect(function)) return {};
    const bool is_op = function.starts_with(kOpPrefix);
    if (std::optional<Value> answer = ask_type(build_.importer, function, arguments))
      return std::move(*answer);
    if (!is_op) {
      if (std::optional<Value> number = compute(function, arguments)) return std::move(*number);
      if (function == kGetItem && arguments.size() == 2 && !arguments[0].as<aten::TensorId>())
        return subscript(statement, arguments[0], arguments[1]);
      if (is_among(function, "operator.add operator.iadd") && arguments.size() == 2 &&
          arguments[0].as<Value::List>() && arguments[1].as<Value::List>()) {
        return joined(*arguments[0].as<Value::List>(), *arguments[1].as<Value::List>());
      }
    }
    if (std::optional<Value> inlined = call_subgraph(statement, function, arguments))
      return std::move(*inlined);

    // The number depends on the data, so it stays a tensor: a copy, which a later write does not change.
    if (statement.annotation.empty() && reads_real_number(function, arguments))
      return call_op(statement, "torch.ops.aten.clone.default", std::move(arguments));

    Value result = call_op(statement, function, std::move(arguments));
    // Such as x.item(): the call reads its tensor, and the number is a symbol.
    std::optional<Value> number = build_.sizes.stated_number(statement);
    return number ? std::move(*number) : std::move(result);
  }

  // x.item() of a 0-d float. A whole number may be a size, which a tensor cannot stand for.
  bool reads_real_number(std::string_view function, const Value::List& arguments) {
    constexpr std::string_view kReads =
        "torch.ops.aten._local_scalar_dense.default torch.ops.aten.item.default torch.Tensor.item";
    if (arguments.size() != 1 || !is_among(function, kReads)) return false;
    const std::optional<TensorType> type = build_.importer.type_of(arguments[0]);
    return type && type->shape.empty() && is_float(type->dtype);
  }

  static Value joined(Value::List first, const Value::List& second) {
    first.insert(first.end(), second.begin(), second.end());
    return {std::move(first)};
  }

  Value call_op(const Statement& statement, std::string_view function, Value::List arguments) {
    // Field by field: GCC 12 destroys a nested aggregate twice when a later initialiser throws.
    aten::OpCall op;
    op.call = {.name = node_name(statement),
               .line = statement.line,
               .source = parse_origin(statement.origin_comment)};
    op.arguments = std::move(arguments);
    op.stated = stated_type(statement);
    if (const auto used = used_items_.find(statement.name); used != used_items_.end())
      op.used_items = used->second;
    try {
      if (function.starts_with(kOpPrefix)) {
        op.call.target = function.substr(kOpPrefix.size());
      } else if (statement.value.of_module) {
        op.call.target = "python.module";
      } else {
        translate(build_.importer, function, op);
        op.trusts_stated = !build_.is_strict;
      }
      add_autocasts(build_.importer, op, !function.starts_with(kOpPrefix) || !prefix_.empty());
      if (!function.starts_with("torch.ops.higher_order.")) note_untyped_attributes(op.arguments);
      return build_.importer.call(op);
    } catch (const OverLimit&) {
      throw;
    } catch (const UserError& error) {
      throw UserError(fmt::format("'{}' ({}): {}", op.call.name, op.call.target, error.what()));
    }
  }

  void note_untyped_attributes(const Value::List& arguments) {
    if (untyped_attributes_.empty()) return;
    for (const Value& argument : arguments) {
      const aten::Word* word = argument.as<aten::Word>();
      const auto found = word ? untyped_attributes_.find(word->text) : untyped_attributes_.end();
      if (found == untyped_attributes_.end()) continue;
      build_.untyped_attributes.push_back(prefix_ + std::string(found->second));
      untyped_attributes_.erase(found);
    }
  }

  // Of a tuple, a list or a dict. `index` lists what is between the brackets.
  Value subscript(const Statement& statement, const Value& whole, const Value& index) {
    const Value::List& entries = std::get<Value::List>(index.held);
    const Value entry = entries.size() == 1 ? entries[0] : Value{};
    const Value::List* list = whole.as<Value::List>();
    const Value::List* slice = entry.as<Value::List>();
    if (list && slice) return sliced(*list, *slice);
    if (const std::int64_t* position = entry.as<std::int64_t>()) return item(statement, whole, *position);
    if (list) throw UserError("an item of a tuple needs a whole number");
    return item(statement, whole, -1);
  }

  static Value sliced(const Value::List& list, const Value::List& slice) {
    const auto bound = [&](std::size_t which, std::int64_t fallback) {
      const std::int64_t* given = which < slice.size() ? slice[which].as<std::int64_t>() : nullptr;
      if (!given) return fallback;
      return std::clamp<std::int64_t>(*given < 0 ? *given + std::ssize(list) : *given, 0, std::ssize(list));
    };
    const std::int64_t* step = slice.size() > 3 ? slice[3].as<std::int64_t>() : nullptr;
    if (step && *step != 1) throw UserError("a slice of a tuple cannot have a step");
    const std::int64_t start = bound(1, 0);
    return {Value::List(list.begin() + start, list.begin() + std::max(start, bound(2, std::ssize(list))))};
  }

  Value item(const Statement& statement, const Value& tuple, std::int64_t index) {
    const std::optional<aten::StatedType> stated = stated_type(statement);
    const Value::List* list = tuple.as<Value::List>();
    if (!list) {
      if (std::optional<Value> number = build_.sizes.stated_number(statement)) return std::move(*number);
      // Compiled autograd takes its inputs as one list.
      if (stated && tuple.as<aten::Word>())
        return build_.importer.input(node_name(statement), stated->type, stated->stands_in);
    }
    // A subgraph's result has a node already.
    if (list && index >= 0 && index < std::ssize(*list) && (*list)[index].as<aten::TensorId>())
      return call_op(statement, "torch.ops.aten.alias.default", {(*list)[index]});
    try {
      return build_.importer.item(node_name(statement), tuple, index, stated);
    } catch (const UserError& error) {
      throw UserError(fmt::format("'{}' (item {}): {}", statement.name, index, error.what()));
    }
  }

  std::optional<Value> call_subgraph(const Statement& statement, std::string_view function,
                                     const Value::List& arguments) {
    if (text_.subgraphs.empty()) return std::nullopt;
    const GraphText* subgraph = statement.value.of_module ? subgraph_named(function) : nullptr;
    const bool wraps =
        function.starts_with("torch.ops.higher_order.") && is_among(last_part(function), kPlainWrappers);
    if (!subgraph && !wraps) return std::nullopt;
    Value::List passed;
    for (const Value& argument : arguments) {
      const aten::Word* word = argument.as<aten::Word>();
      const Value::List* packed = wraps ? argument.as<Value::List>() : nullptr;
      if (!subgraph) {
        subgraph = word ? subgraph_named(word->text) : nullptr;
      } else if (argument.keyword.empty() && packed) {
        passed.insert(passed.end(), packed->begin(), packed->end());
      } else if (argument.keyword.empty() &&
                 !(wraps && word && passed.empty())) {  // a word there only labels it
        passed.push_back(argument);
      }
    }
    if (!subgraph) return std::nullopt;
    const Function body = parse_function(*subgraph, build_.file);
    if (body.parameters.size() != passed.size()) return std::nullopt;
    // Subgraphs that call each other several times would multiply without end.
    limits::kCalls.check(build_.inlined_statements += body.body.size() + 1);

    Scope inner(build_, *subgraph, body, node_name(statement) + '.');
    for (std::size_t i = 0; i < passed.size(); ++i) inner.define(body.parameters[i], passed[i]);
    Value result = inner.run();
    if (!result.as<aten::TensorId>()) return result;
    return call_op(statement, "torch.ops.aten.alias.default", {std::move(result)});
  }

  Value defined(std::string_view name) {
    const auto found = names_.find(name);
    if (found == names_.end()) throw UserError(fmt::format("'{}' is not defined", name));
    limits::kListItems.check(build_.copied_items += count_items(found->second.value));
    return found->second.value;
  }

  Value::List evaluate_arguments(const Expression& call) {
    Value::List values;
    values.reserve(call.items.size());
    for (const Expression& item : call.items) {
      values.push_back(evaluate(item));
      values.back().keyword = item.keyword;
    }
    const bool subscripts = call.calls(kGetItem) || call.calls(kSetItem);
    if (subscripts && values.size() > 1 && call.items[1].kind != Kind::Tuple)
      values[1] = {Value::List{values[1]}};
    return values;
  }

  Value evaluate(const Expression& expression) {
    switch (expression.kind) {
      case Kind::Integer: return {expression.integer};
      case Kind::Real: return {expression.real};
      case Kind::String: return {aten::Word{std::string(expression.text)}};
      case Kind::List:
      case Kind::Tuple: return {evaluate_arguments(expression)};
      case Kind::Call:
      case Kind::Method: return evaluate_call(expression);
      case Kind::Name: break;
    }
    if (names_.contains(expression.text)) return defined(expression.text);
    if (std::optional<Value> known = builtin(expression.text)) return std::move(*known);
    // FX writes the module and name of a class or a function with underscores, or with dots.
    const bool is_object =
        expression.text.starts_with("torch_") || expression.text.find('.') != std::string_view::npos;
    return is_object ? Value{aten::Word{std::string(expression.text)}} : defined(expression.text);
  }

  // Among arguments, a call gives a number, or only spells an object such as a device or a slice.
  Value evaluate_call(const Expression& call) {
    if (call.text.starts_with(kOpPrefix)) {
      throw UserError(fmt::format("a call of '{}' inside another statement is not supported", call.text));
    }
    if (is_among(call.text, "device torch.device")) return {aten::Word{"device"}};
    Value::List arguments = evaluate_arguments(call);
    if (std::optional<Value> number = compute(call.text, arguments)) return std::move(*number);
    if (call.text.starts_with("operator."))
      throw UserError("an operation on tensors needs a line of its own");
    if (call.calls("torch.Size") && arguments.size() == 1) return std::move(arguments[0]);
    // The tensors among its arguments stay in sight, so that an opaque call reads them.
    arguments.insert(arguments.begin(), Value{aten::Word{std::string(call.text)}});
    return {std::move(arguments)};
  }

  Build& build_;
  const GraphText& text_;
  const Function& function_;
  std::string prefix_;
  std::unordered_map<std::string_view, Definition> names_;
  std::unordered_map<std::string_view, Value> attributes_;
  std::unordered_map<std::string_view, std::string_view> untyped_attributes_;  ///< Their names, by path.
  std::unordered_map<std::string_view, aten::UsedItems> used_items_;
  std::unordered_map<std::string_view, std::optional<aten::StatedType>> copy_types_;
};

}  // namespace

Graph interpret(const GraphText& text, const Function& function, const std::vector<Parameter>& parameters,
                const Context& context) {
  Build build{context};
  Scope scope(build, text, function, "");
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Statement& statement = function.parameters[i];
    const Parameter& given = parameters[i];
    const std::string name(statement.name);
    at_line(context.file, statement, [&] {
      scope.check_new(statement);
      scope.define(statement, given.tensor
                                  ? build.importer.input(name, given.tensor->type, given.tensor->stands_in)
                                  : given.number.value_or(Value{aten::Word{name}}));
    });
  }
  const Value returned = scope.run();
  Graph graph;
  at_line(context.file, function.returned, [&] { graph = std::move(build.importer).finish(returned); });

  for (const NodeId input : graph.inputs) {
    const auto constant = build.constant_values.find(graph[input].name);
    if (constant != build.constant_values.end())
      graph.ranges.push_back({input, constant->second, constant->second});
  }
  if (!build.untyped_attributes.empty()) {
    graph.notes.push_back(fmt::format(
        "The file gives no type for {}, so the calls that read one are opaque. --input gives it one.",
        abridged(build.untyped_attributes, 4)));
  }
  return graph;
}

}  // namespace fusescope::fx
