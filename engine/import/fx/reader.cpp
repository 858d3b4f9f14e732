// Gives the names in a parsed function their meanings, and hands its calls to the ATen importer.

#include "engine/import/fx/reader.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "engine/import/fx/parser.h"
#include "engine/support/error.h"

namespace fusescope::fx {
namespace {

using aten::Value;
using Kind = Expression::Kind;

constexpr std::string_view kOpPrefix = "torch.ops.";

// The value of a name that Python or torch defines.
std::optional<Value> builtin(std::string_view name) {
  constexpr std::pair<std::string_view, DType> kTypes[]{
      {"torch.bool", DType::Bool},   {"torch.uint8", DType::U8},  {"torch.int8", DType::I8},
      {"torch.uint16", DType::U16},  {"torch.int16", DType::I16}, {"torch.short", DType::I16},
      {"torch.uint32", DType::U32},  {"torch.int32", DType::I32}, {"torch.int", DType::I32},
      {"torch.uint64", DType::U64},  {"torch.int64", DType::I64}, {"torch.long", DType::I64},
      {"torch.float16", DType::F16}, {"torch.half", DType::F16},  {"torch.bfloat16", DType::BF16},
      {"torch.float32", DType::F32}, {"torch.float", DType::F32}, {"torch.float64", DType::F64},
      {"torch.double", DType::F64}};
  for (const auto& [spelling, dtype] : kTypes) {
    if (name == spelling) return Value{dtype};
  }
  if (name == "None") return Value{};
  if (name == "True" || name == "False") return Value{name == "True"};
  if (name == "inf" || name == "math.inf") return Value{std::numeric_limits<double>::infinity()};
  if (name == "nan" || name == "math.nan") return Value{std::numeric_limits<double>::quiet_NaN()};
  if (name.starts_with("torch.") || name == "Ellipsis") return Value{aten::Word{std::string(name)}};
  return std::nullopt;
}

bool is_attribute(const Expression& value) {
  return value.kind == Kind::Name && value.text.starts_with("self.");
}

class Reader {
 public:
  Reader(const Function& function, const std::string& file) : function_(function), file_(file) {}

  Graph read() && {
    look_ahead();
    for (const Statement& parameter : function_.parameters)
      at_line(parameter, [&] { add_parameter(parameter); });
    for (const Statement& statement : function_.body) {
      if (is_attribute(statement.value)) at_line(statement, [&] { add_attribute(statement); });
    }
    for (const Statement& statement : function_.body) at_line(statement, [&] { run(statement); });
    Graph graph;
    at_line(function_.returned,
            [&] { graph = std::move(importer_).finish(evaluate(function_.returned.value)); });
    return graph;
  }

 private:
  struct Definition {
    Value value;
    int line = 0;
  };

  template <typename Action>
  void at_line(const Statement& statement, const Action& action) {
    try {
      action();
    } catch (const UserError& error) {
      throw UserError(file_, statement.line, error.what());
    }
  }

  // What later lines say of a value: which of its items are taken, and the type of a constant's copy.
  void look_ahead() {
    for (const Statement& statement : function_.body) {
      const Expression& value = statement.value;
      const std::optional<TensorType> type =
          statement.stated ? std::optional(statement.stated->type) : std::nullopt;
      if (value.kind == Kind::Item) used_items_[value.text][value.integer] = type;
      if (type && value.text.starts_with("torch.ops.aten.lift_fresh") && !value.items.empty()) {
        copy_types_[value.items[0].text] = *type;
      }
    }
  }

  void check_new(const Statement& statement) const {
    const auto earlier = names_.find(statement.name);
    if (earlier != names_.end()) {
      throw UserError(
          fmt::format("'{}' is already defined, on line {}", statement.name, earlier->second.line));
    }
  }

  void add_parameter(const Statement& parameter) {
    check_new(parameter);
    if (!parameter.stated) {
      throw UserError(
          fmt::format("the input '{}' has no type such as \"f32[2, 3]\"; a graph without types (as in "
                      "fx_graph_runnable.py) is "
                      "not supported, so use fx_graph_readable.py",
                      parameter.name));
    }
    names_[parameter.name] = {importer_.input(std::string(parameter.name), parameter.stated->type),
                              parameter.line};
  }

  // A dump has no values for the module's tensors, so they are inputs too. Anything else is a subgraph.
  void add_attribute(const Statement& statement) {
    if (attributes_.contains(statement.value.text)) return;
    const auto copied = copy_types_.find(statement.name);
    Value& value = attributes_[statement.value.text];
    if (statement.stated || copied != copy_types_.end()) {
      value = importer_.input(std::string(statement.name),
                              statement.stated ? statement.stated->type : copied->second);
    } else {
      value.held = aten::Word{std::string(statement.value.text)};
    }
  }

  void run(const Statement& statement) {
    check_new(statement);
    Value value = value_of(statement);
    if (!statement.name.empty()) names_[statement.name] = {std::move(value), statement.line};
  }

  Value value_of(const Statement& statement) {
    const Expression& value = statement.value;
    if (is_attribute(value)) return attributes_.at(value.text);
    if (value.kind == Kind::Call) return call(statement);
    if (value.kind != Kind::Item)
      throw UserError("expected a call of an op in torch.ops, or an item of one's result");
    const Value& tuple = defined(value.text);
    try {
      return importer_.item(std::string(statement.name), tuple, value.integer, statement.stated);
    } catch (const UserError& error) {
      throw UserError(
          fmt::format("'{}' ({}[{}]): {}", statement.name, value.text, value.integer, error.what()));
    }
  }

  Value call(const Statement& statement) {
    const std::string_view callee = statement.value.text;
    if (!callee.starts_with(kOpPrefix) || callee.find('.', kOpPrefix.size()) == std::string_view::npos) {
      throw UserError(
          fmt::format("'{}' is not an op in torch.ops, so it is not supported; use the ATen graph, as in "
                      "fx_graph_readable.py",
                      callee));
    }
    // Field by field: GCC 12 destroys a nested aggregate twice when a later initialiser throws.
    aten::OpCall op;
    op.call = {.name = std::string(statement.name),
               .target = std::string(callee.substr(kOpPrefix.size())),
               .line = statement.line,
               .source = parse_origin(statement.origin_comment)};
    op.arguments = evaluate_all(statement.value.items);
    op.stated = statement.stated;
    op.used_items = std::move(used_items_[statement.name]);
    if (statement.name.empty()) op.call.name = fmt::format("unnamed@{}", ++unnamed_calls_);
    try {
      return importer_.call(op);
    } catch (const UserError& error) {
      throw UserError(fmt::format("'{}' ({}): {}", op.call.name, op.call.target, error.what()));
    }
  }

  const Value& defined(std::string_view name) const {
    const auto found = names_.find(name);
    if (found == names_.end()) throw UserError(fmt::format("'{}' is not defined", name));
    return found->second.value;
  }

  Value::List evaluate_all(const std::vector<Expression>& expressions) const {
    Value::List values;
    for (const Expression& expression : expressions) {
      values.push_back(evaluate(expression));
      values.back().keyword = expression.keyword;
    }
    return values;
  }

  Value evaluate(const Expression& expression) const {
    switch (expression.kind) {
      case Kind::Integer: return {expression.integer};
      case Kind::Real: return {expression.real};
      case Kind::String: return {aten::Word{std::string(expression.text)}};
      case Kind::List: return {evaluate_all(expression.items)};
      case Kind::Call: return evaluate_call(expression);
      case Kind::Item:
        throw UserError(fmt::format("an item of '{}' needs a line of its own", expression.text));
      case Kind::Name: break;
    }
    const std::optional<Value> known =
        names_.contains(expression.text) ? std::nullopt : builtin(expression.text);
    return known ? *known : defined(expression.text);
  }

  // Among arguments, a call only spells an object, such as a device or a slice.
  static Value evaluate_call(const Expression& call) {
    if (call.text.starts_with(kOpPrefix) || call.text.starts_with("pytree.")) {
      throw UserError(fmt::format("a call of '{}' inside another statement is not supported", call.text));
    }
    if (call.text == "float" && call.items.size() == 1) {
      const std::string_view text = call.items[0].text;
      if (text == "-inf") return {-std::numeric_limits<double>::infinity()};
      if (text == "inf" || text == "nan") return builtin(text).value_or(Value{});
    }
    return {aten::Word{std::string(call.text)}};
  }

  const Function& function_;
  const std::string& file_;
  aten::Importer importer_;
  std::unordered_map<std::string_view, Definition> names_;
  std::unordered_map<std::string_view, Value> attributes_;
  std::unordered_map<std::string_view, aten::UsedItems> used_items_;
  std::unordered_map<std::string_view, TensorType> copy_types_;
  int unnamed_calls_ = 0;
};

std::vector<NodeId> donated_inputs(const Graph& graph, const std::vector<DonatedLine>& lines) {
  std::unordered_map<std::string_view, NodeId> inputs;
  for (const NodeId input : graph.inputs) inputs[graph[input].name] = input;
  std::vector<NodeId> donated;
  for (const DonatedLine& line : lines) {
    for (const std::string& name : line.names) {
      const auto found = inputs.find(name);
      if (found == inputs.end()) {
        throw UserError(graph.file, line.line,
                        fmt::format("'{}' cannot be donated: it is not an input", name));
      }
      donated.push_back(found->second);
    }
  }
  std::ranges::sort(donated);
  donated.erase(std::unique(donated.begin(), donated.end()), donated.end());
  return donated;
}

}  // namespace

Imported read_graph(std::string_view content, const std::string& file, const ImportOptions&) {
  const std::string text = plain_text(content, file);
  const GraphText found = find_graph(text, file);
  const Function function = parse_function(found, file);
  Graph graph = Reader(function, file).read();
  graph.file = file;
  if (!found.donated.empty()) graph.donated = donated_inputs(graph, found.donated);
  return {std::move(graph)};
}

}  // namespace fusescope::fx
