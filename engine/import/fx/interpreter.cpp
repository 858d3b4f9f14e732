#include "engine/import/fx/interpreter.h"

#include <algorithm>
#include <functional>
#include <map>
#include <unordered_map>

#include "engine/graph/inference.h"
#include "engine/import/aten/flex_attention.h"
#include "engine/import/fx/autocast.h"
#include "engine/import/fx/complex_types.h"
#include "engine/import/fx/constants.h"
#include "engine/import/fx/parser.h"
#include "engine/import/fx/python_calls.h"
#include "engine/import/python/scalars.h"
#include "engine/import/symbolic/assertions.h"
#include "engine/support/scan.h"

namespace fusescope::fx {
namespace {

using aten::Value;
using symbolic::SymbolUse;

constexpr std::string_view kOpPrefix = "torch.ops.";

/// The higher-order ops that call their subgraph once, on the arguments that follow it.
constexpr std::string_view kPlainWrappers =
    "wrap wrap_with_set_grad_enabled wrap_with_autocast tag_activation_checkpoint invoke_subgraph "
    "hints_wrapper invoke_quant strict_mode";

// "fc.weight", from "self.fc.weight".
std::string_view attribute_name(std::string_view path) {
  return path.starts_with("self.") ? path.substr(5) : path;
}

// graphsafe_run_with_rng_state(op, ..., rng_state=generator) is the random op itself, as no generator is
// followed here.
void unwrap_random_op(aten::OpCall& op) {
  if (op.call.target != "higher_order.graphsafe_run_with_rng_state" || op.arguments.empty()) return;
  if (!op.arguments[0].word().starts_with(kOpPrefix)) return;
  op.call.target = op.arguments[0].word().substr(kOpPrefix.size());
  op.arguments.erase(op.arguments.begin());
  std::erase_if(op.arguments, [](const Value& argument) { return argument.keyword == "rng_state"; });
}

// Whether the call takes the Python number out of a tensor, as x.item() does.
bool reads_a_number(aten::Importer& importer, std::string_view function, const Value::List& arguments) {
  constexpr std::string_view kReads =
      "torch.ops.aten._local_scalar_dense.default torch.ops.aten._local_scalar_dense "
      "torch.ops.aten.item.default torch.ops.aten.item torch.Tensor.item";
  if (arguments.size() != 1 || !is_among(function, kReads) || importer.stands_in(arguments[0])) return false;
  const std::optional<TensorType> type = importer.type_of(arguments[0]);
  return type && element_count(*type) == 1;
}

/// What the scopes of one graph share.
struct Build : Context {
  explicit Build(const Context& context) : Context(context) {}

  aten::Importer importer{whole_storages};
  symbolic::Numbers numbers{sizes.symbols(), importer, options};
  ModuleTensors module_tensors{numbers};
  Autocast autocast{repro.device};
  int unnamed_calls = 0;
  std::size_t inlined_statements = 0;
  std::int64_t copied_items = 0;
};

/// One run through a function's lines.
class Scope {
 public:
  /// The names of its nodes start with `prefix`. With `mod`, it is a subgraph of flex_attention.
  Scope(Build& build, const GraphText& text, const Function& function, std::string prefix,
        aten::ScoreMod* mod = nullptr)
      : build_(build), text_(text), function_(function), prefix_(std::move(prefix)), mod_(mod) {}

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
  Value run(const Constants& constants) {
    each_statement([&](const Statement& statement) { look_ahead(statement); });
    for (const Statement& statement : function_.body) {
      if (!takes_item(statement.value)) note_other_uses(statement.value);
    }
    note_other_uses(function_.returned.value);
    each_statement([&](const Statement& statement) { add_attribute(statement, constants); });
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
      // Its type waits until the call, as the lines before that may tell its sizes.
      if (!given_type(build_.options, prefix_ + std::string(statement.name)))
        build_.sizes.name_symbols(statement);
      used_items_[value.items[0].text][value.items[1].integer] = &statement;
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

  // The module's tensors are inputs too. Anything else is known by its name.
  void add_attribute(const Statement& statement, const Constants& constants) {
    const std::string_view path = statement.value.text;
    if (!statement.value.of_module || statement.value.kind != Kind::Name || attributes_.contains(path))
      return;
    std::optional<aten::StatedType> type = stated_type(statement);
    if (!type) type = copy_types_[statement.name];
    const auto found = constants.find(attribute_name(path));
    const Constant* constant = found == constants.end() ? nullptr : &found->second;
    if (!type && constant) type = build_.sizes.type(constant->type);
    attributes_[path] = type ? build_.module_tensors.add(node_name(statement), *type, constant)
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
    if (value.kind == Kind::Name && !has_owner) return named_value(statement);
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

  // A log may cut a long line anywhere, and what is left of a call is then a name.
  Value named_value(const Statement& statement) {
    Value named = evaluate(statement.value);
    if (!named.as<aten::Word>() || names_.contains(statement.value.text)) return named;
    if (statement.value.text.starts_with("torch.ops") || build_.sizes.stated_type(statement))
      throw UserError(
          fmt::format("'{}' is not called; the line may have been cut off", statement.value.text));
    return named;
  }

  Value call_method(const Statement& statement, std::string_view name, Value::List arguments) {
    const bool is_field =
        is_among(name, "values indices") && arguments.size() == 1 && !arguments[0].as<aten::TensorId>();
    if (is_field) return item(statement, arguments[0], name == "values" ? 0 : 1);
    return call(statement, std::string(kMethodPrefix).append(name), std::move(arguments));
  }

  Call call_at(const Statement& statement) {
    return {.name = node_name(statement),
            .line = statement.line,
            .source = parse_origin(statement.origin_comment)};
  }

  // The answer as the term that its annotation has, so that assertions can be made of it.
  Value with_symbols(const Statement& statement, const Value& answer) {
    const std::optional<Value> stated =
        answer.as<std::int64_t>() ? build_.sizes.stated_number(statement, {}, false) : std::nullopt;
    const std::optional<Value> known = stated ? build_.sizes.symbols().known(*stated) : std::nullopt;
    return known && symbolic::scalar_of(*known) == symbolic::scalar_of(answer) ? *stated : answer;
  }

  // Of numbers, lists and types.
  std::optional<Value> call_without_op(const Statement& statement, std::string_view function,
                                       const Value::List& arguments) {
    if (has_no_effect(function) || build_.autocast.follow(function, arguments) ||
        symbolic::follow_assertion(build_.sizes.symbols(), function, arguments, statement.line))
      return Value{};
    if (std::optional<Value> answer = ask_type(build_.numbers, function, arguments))
      return with_symbols(statement, std::move(*answer));
    if (function.starts_with(kOpPrefix)) return std::nullopt;
    if (std::optional<Value> list = make_list(function, arguments)) return list;
    if (function == kGetItem && arguments.size() == 2 && !arguments[0].as<aten::TensorId>())
      return subscript(statement, arguments[0], build_.numbers.constant(arguments[1], SymbolUse::Position));
    return build_.numbers.compute(function, arguments, statement.name.empty() ? Call{} : call_at(statement));
  }

  Value call(const Statement& statement, std::string_view function, Value::List arguments) {
    if (std::optional<Value> plain = call_without_op(statement, function, arguments))
      return std::move(*plain);
    if (std::optional<Value> inlined = call_subgraph(statement, function, arguments))
      return std::move(*inlined);
    if (reads_a_number(build_.importer, function, arguments)) {
      const DType dtype = python_type(build_.importer.type_of(arguments[0]).value_or(TensorType{}).dtype);
      return build_.numbers.read(call_at(statement), arguments[0],
                                 build_.sizes.stated_number(statement, dtype));
    }
    const std::optional<Value> number = build_.sizes.stated_number(statement);
    if (!number) return call_op(statement, function, std::move(arguments));
    return build_.numbers.result(call_at(statement), *number,
                                 [&](const std::optional<aten::StatedType>& type) {
                                   return call_op(statement, function, arguments, type);
                                 });
  }

  Value call_op(const Statement& statement, std::string_view function, Value::List arguments,
                const std::optional<aten::StatedType>& type = {}) {
    aten::OpCall op = aten::op_call(call_at(statement), "", std::move(arguments));
    op.stated = type ? type : stated_type(statement);
    if (const auto used = used_items_.find(statement.name); used != used_items_.end()) {
      for (const auto& [index, taker] : used->second) op.used_items[index] = item_type(taker);
    }
    if (!function.starts_with("torch.ops.higher_order.")) note_untyped_attributes(op.arguments);
    try {
      complete_call(op, function, statement.value.of_module);
      return make_call(op);
    } catch (const OverLimit&) {
      throw;
    } catch (const UserError& error) {
      throw UserError(fmt::format("'{}' ({}): {}", op.call.name, op.call.target, error.what()));
    }
  }

  Value make_call(const aten::OpCall& op) {
    const auto make = [this](aten::OpCall call) { return build_.numbers.call(std::move(call)); };
    if (mod_ != nullptr) return mod_->call(op, make);
    std::optional<Value> flex =
        aten::flex_attention(build_.importer, op, make, std::bind_front(&Scope::read_mod, this));
    return flex ? std::move(*flex) : build_.numbers.call(op);
  }

  Value read_mod(const Value& graph, const std::string& prefix, const Value::List& arguments,
                 aten::ScoreMod& mod) {
    const GraphText* subgraph = subgraph_named(graph.word());
    std::optional<Value> result = subgraph ? run_subgraph(*subgraph, prefix, arguments, &mod) : std::nullopt;
    if (!result) throw aten::Unsupported();
    return std::move(*result);
  }

  // Empty if it takes another number of arguments.
  std::optional<Value> run_subgraph(const GraphText& subgraph, std::string prefix,
                                    const Value::List& arguments, aten::ScoreMod* mod) {
    const Function body = parse_function(subgraph, build_.file);
    if (body.parameters.size() != arguments.size()) return std::nullopt;
    // Subgraphs that call each other several times would multiply without end.
    limits::kCalls.check(build_.inlined_statements += body.body.size() + 1);
    Scope inner(build_, subgraph, body, std::move(prefix), mod);
    for (std::size_t i = 0; i < arguments.size(); ++i) inner.define(body.parameters[i], arguments[i]);
    return inner.run(parse_constants(subgraph.setup, build_.file));
  }

  // Gives the call its target, and the types and casts that the file leaves unsaid.
  void complete_call(aten::OpCall& op, std::string_view function, bool is_of_module) {
    const bool is_op = function.starts_with(kOpPrefix);
    if (is_op) {
      op.call.target = function.substr(kOpPrefix.size());
      unwrap_random_op(op);
    } else if (is_of_module) {
      op.call.target = "python.module";
    } else {
      translate(build_.numbers, function, op);
      op.trusts_stated = !build_.is_trial;
    }
    if (!op.stated) op.stated = complex_result_type(build_.importer, op);
    build_.autocast.add_casts(build_.importer, op, !is_op || !prefix_.empty());
    build_.numbers.follow_default_dtype(op);
  }

  std::optional<TensorType> item_type(const Statement* taker) {
    std::optional<aten::StatedType> stated;
    if (taker) at_line(build_.file, *taker, [&] { stated = stated_type(*taker); });
    return stated ? std::optional(stated->type) : std::nullopt;
  }

  void note_untyped_attributes(const Value::List& arguments) {
    for (const Value& argument : arguments) {
      if (const auto found = untyped_attributes_.extract(argument.word()))
        build_.module_tensors.add_untyped(prefix_ + std::string(found.mapped()));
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

  Value item(const Statement& statement, const Value& tuple, std::int64_t index) {
    const std::optional<aten::StatedType> stated = stated_type(statement);
    const Value::List* list = tuple.as<Value::List>();
    if (!list) {
      if (const std::optional<Value> number = build_.sizes.stated_number(statement))
        return number_item(statement, tuple, index, *number);
      // Compiled autograd takes its inputs as one list.
      if (stated && tuple.as<aten::Word>()) return build_.importer.input(node_name(statement), *stated, {});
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

  // Of an opaque call, or of the list in which compiled autograd takes its numbers.
  Value number_item(const Statement& statement, const Value& tuple, std::int64_t index, const Value& number) {
    if (!tuple.as<aten::Untyped>()) return build_.numbers.argument(node_name(statement), number);
    return build_.numbers.result(
        call_at(statement), number, [&](const std::optional<aten::StatedType>& type) {
          return type ? build_.importer.item(node_name(statement), tuple, index, type) : Value{};
        });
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
    const bool sets_autocast = last_part(function) == "wrap_with_autocast";
    if (sets_autocast) build_.autocast.enter(arguments);
    std::optional<Value> result = run_subgraph(*subgraph, node_name(statement) + '.', passed, mod_);
    if (sets_autocast) build_.autocast.leave();
    if (!result || !result->as<aten::TensorId>()) return result;
    return call_op(statement, "torch.ops.aten.alias.default", {std::move(*result)});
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
    if (std::optional<Value> number = build_.numbers.compute(call.text, arguments, {}))
      return std::move(*number);
    if (std::optional<Value> list = make_list(call.text, arguments)) return std::move(*list);
    if (call.text.starts_with("operator."))
      throw UserError("an operation on tensors needs a line of its own");
    // The tensors among its arguments stay in sight, so that an opaque call reads them.
    arguments.insert(arguments.begin(), Value{aten::Word{std::string(call.text)}});
    return {std::move(arguments)};
  }

  Build& build_;
  const GraphText& text_;
  const Function& function_;
  std::string prefix_;
  aten::ScoreMod* mod_;
  std::unordered_map<std::string_view, Definition> names_;
  std::unordered_map<std::string_view, Value> attributes_;
  std::unordered_map<std::string_view, std::string_view> untyped_attributes_;  ///< Their names, by path.
  /// The statement that takes each item of a tuple; null for one that is used in another way.
  std::unordered_map<std::string_view, std::map<std::int64_t, const Statement*>> used_items_;
  std::unordered_map<std::string_view, std::optional<aten::StatedType>> copy_types_;
};

std::optional<std::string> autocast_note(const Build& build) {
  if (build.repro.is_under_autocast) {
    return "The graph was traced under autocast, and the file does not say with which dtype. The device's "
           "default is assumed, as when PyTorch runs the file.";
  }
  if (!build.autocast.is_assumed_off() || !build.repro.inputs.empty()) return std::nullopt;
  return "The graph has no annotations to tell whether its caller had autocast on, so it is assumed to be "
         "off.";
}

Value parameter_value(Build& build, const std::string& name, const Parameter& parameter) {
  if (parameter.tensor) return build.importer.input(name, *parameter.tensor, parameter.place);
  return parameter.number ? build.numbers.argument(name, *parameter.number) : Value{aten::Word{name}};
}

}  // namespace

Imported interpret(const GraphText& text, const Function& function, const std::vector<Parameter>& parameters,
                   const Context& context) {
  Build build(context);
  if (context.is_functional) build.importer.assume_functional();
  if (context.repro.is_under_autocast)
    build.autocast.enter({{aten::Word{std::string(context.repro.device)}}});
  Scope scope(build, text, function, "");
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Statement& statement = function.parameters[i];
    at_line(context.file, statement, [&] {
      scope.check_new(statement);
      scope.define(statement, parameter_value(build, std::string(statement.name), parameters[i]));
    });
  }
  const Value returned = scope.run(context.repro.constants);
  Imported imported;
  at_line(context.file, function.returned, [&] {
    try {
      imported.graph = std::move(build.numbers).finish(returned);
    } catch (const symbolic::BrokenAssertion& error) {
      throw LocatedError(context.file, error.line > 0 ? error.line : function.returned.line, error.what());
    }
  });
  build.module_tensors.add_notes(imported);
  if (auto note = autocast_note(build)) imported.report.notes.push_back(std::move(*note));
  return imported;
}

}  // namespace fusescope::fx
