#include "engine/import/fx/inputs.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "engine/import/scan.h"
#include "engine/support/text.h"

namespace fusescope::fx {
namespace {

// The shape is the annotation's, which --dim may have changed; then only the axis order carries over.
aten::StatedType with_layout(aten::StatedType stated, const TensorType& made) {
  if (stated.has_strides || made.shape.size() != stated.type.shape.size()) return stated;
  const TensorType& type = stated.type;
  stated.type.strides =
      made.shape == type.shape ? made.strides : dense(type.dtype, type.shape, axis_order(made)).strides;
  stated.has_strides = true;
  return stated;
}

Parameter type_parameter(const Statement& parameter, const ReproInput* made, const ImportOptions& options,
                         Sizes& sizes) {
  const std::optional<aten::StatedType>& stated = sizes.stated_type(parameter);
  if (auto given = given_type(options, parameter.name)) return {.tensor = std::move(given)};
  if (made && !made->type.dtype.empty()) {
    aten::StatedType type = sizes.type(made->type);
    type.has_strides = true;
    return {.tensor = stated ? with_layout(*stated, type.type) : type};
  }
  if (stated) return {.tensor = stated};
  if (auto number = sizes.stated_number(parameter)) return {.number = std::move(number)};
  if (options.dims.contains(parameter.name)) return {.number = sizes.symbol(parameter.name)};
  if (made && made->type.scalar) return {.number = sizes.evaluate(*made->type.scalar)};
  if (is_among(parameter.annotation, "torch.SymInt int")) return {.number = sizes.symbol(parameter.name)};
  return {};
}

void collect_names(const Expression& expression, std::unordered_set<std::string_view>& names) {
  if (expression.kind == Expression::Kind::Name || expression.kind == Expression::Kind::Call)
    names.insert(expression.text.substr(0, expression.text.find('.')));
  for (const Expression& item : expression.items) collect_names(item, names);
}

bool may_be_tensor(const Statement& parameter) {
  return parameter.annotation.empty() || is_among(last_part(parameter.annotation), "Tensor Parameter");
}

void require_types(const Function& function, const std::vector<const Statement*>& untyped,
                   const std::string& file) {
  std::unordered_set<std::string_view> used;
  for (const Statement& statement : function.body) {
    // Higher-order ops and hooks take objects too, such as a random generator.
    const std::string_view callee = statement.value.text;
    if (!callee.starts_with("torch.ops.higher_order.") && !callee.starts_with("torch__"))
      collect_names(statement.value, used);
  }
  collect_names(function.returned.value, used);
  std::vector<std::string> names;
  for (const Statement* parameter : untyped) {
    if (used.contains(parameter->name)) names.emplace_back(parameter->name);
  }
  if (names.empty()) return;
  const std::string subject = names.size() == 1 ? fmt::format("the input '{}' has", names[0])
                                                : fmt::format("the inputs {} have", abridged(names, 12));
  const UserError error(
      file, untyped[0]->line,
      fmt::format("{0} no type; give a tensor one with --input {1}=f32[4,8], or a number with --dim {1}=8",
                  subject, names[0]));
  throw MissingTypes(error, std::move(names));
}

std::unordered_map<std::string_view, NodeId> inputs_by_name(const Graph& graph) {
  std::unordered_map<std::string_view, NodeId> inputs;
  for (const NodeId input : graph.inputs) inputs[graph[input].name] = input;
  return inputs;
}

}  // namespace

std::optional<aten::StatedType> given_type(const ImportOptions& options, std::string_view name) {
  const auto given = options.inputs.find(name);
  if (given == options.inputs.end()) return std::nullopt;
  const std::optional<TensorType>& type = given->second.type;
  return type ? std::optional(aten::StatedType{*type, true}) : std::nullopt;
}

std::vector<Parameter> type_parameters(const Function& function, const Repro& repro,
                                       const ImportOptions& options, Sizes& sizes, const std::string& file) {
  std::vector<Parameter> parameters;
  std::vector<const Statement*> untyped;
  for (const Statement& statement : function.parameters) {
    const ReproInput* made = repro.inputs.empty() ? nullptr : &repro.inputs[parameters.size()];
    at_line(file, statement, [&] { parameters.push_back(type_parameter(statement, made, options, sizes)); });
    if (!parameters.back().tensor && !parameters.back().number && !made && may_be_tensor(statement))
      untyped.push_back(&statement);
  }
  if (!untyped.empty()) require_types(function, untyped, file);
  return parameters;
}

std::vector<NodeId> aliased_inputs(const Graph& graph, const Function& function, const Repro& repro) {
  std::unordered_map<std::string_view, int> uses;
  for (const ReproInput& input : repro.inputs) ++uses[input.storage];
  const auto inputs = inputs_by_name(graph);
  std::vector<NodeId> aliased;
  for (std::size_t i = 0; i < repro.inputs.size(); ++i) {
    const std::string_view storage = repro.inputs[i].storage;
    const auto input = inputs.find(function.parameters[i].name);
    if (!storage.empty() && uses[storage] > 1 && input != inputs.end()) aliased.push_back(input->second);
  }
  return aliased;
}

std::optional<std::vector<NodeId>> donated_inputs(const Graph& graph, const std::vector<Snippet>& settings,
                                                  const std::string& file) {
  constexpr std::string_view kLabel = "donated:";
  const auto is_donation = [&](const Snippet& setting) { return setting.text.starts_with(kLabel); };
  if (std::ranges::none_of(settings, is_donation)) return std::nullopt;
  const auto inputs = inputs_by_name(graph);
  std::vector<NodeId> donated;
  for (const Snippet& setting : settings) {
    if (!is_donation(setting)) continue;
    for (const std::string& item : split(setting.text.substr(kLabel.size()), ',')) {
      const std::string_view name = trim(item);
      const auto found = inputs.find(name);
      if (found != inputs.end()) {
        donated.push_back(found->second);
      } else if (!name.empty()) {
        throw LocatedError(file, setting.line,
                           fmt::format("'{}' cannot be donated: it is not an input", name));
      }
    }
  }
  std::ranges::sort(donated);
  donated.erase(std::unique(donated.begin(), donated.end()), donated.end());
  return donated;
}

}  // namespace fusescope::fx
