// Gives the names in a model their values, inlines its functions, and hands each operation to its
// translation.

#include "engine/import/onnx/reader.h"

#include <algorithm>
#include <set>

#include "engine/import/model/weights.h"
#include "engine/import/onnx/inputs.h"
#include "engine/import/onnx/packing.h"
#include "engine/import/onnx/step.h"
#include "engine/support/limits.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::onnx {
namespace {

constexpr std::int64_t kNewestOpset = 29;

/// The names of a body while it is read.
struct Scope {
  const Body& body;
  Scope* outer = nullptr;        ///< Whose names a branch sees.
  const Attributes& attributes;  ///< Of the enclosing function's call.
  std::int64_t opset = 0;
  std::string prefix;  ///< Of its nodes' names.
  int depth = 0;
  std::map<std::string, Tensor> values;
};

using Operands = std::vector<std::optional<Tensor>>;

std::string target_of(const Operation& operation) {
  std::string space = operation.domain.empty() ? "onnx" : operation.domain;
  std::ranges::replace(space, '.', '_');
  return fmt::format("{}.{}", space, operation.op);
}

Attributes resolved_attributes(const Operation& operation, const Scope& scope) {
  Attributes resolved;
  for (const auto& [name, attribute] : operation.attributes) {
    if (attribute.reference.empty()) {
      resolved.emplace(name, attribute);
    } else if (const auto given = scope.attributes.find(attribute.reference);
               given != scope.attributes.end()) {
      resolved.emplace(name, given->second);
    }
  }
  return resolved;
}

/// The names that an operation's branches or loop bodies use, some of which are their own.
void collect_captures(const Attributes& attributes, std::set<std::string>& names) {
  for (const auto& [name, attribute] : attributes) {
    if (!attribute.body) continue;
    names.insert(attribute.body->outputs.begin(), attribute.body->outputs.end());
    for (const Operation& operation : attribute.body->operations) {
      names.insert(operation.inputs.begin(), operation.inputs.end());
      collect_captures(operation.attributes, names);
    }
  }
}

void flatten_into(Tensors& flat, const Tensor& tensor) {
  if (tensor.kind != Tensor::Kind::Sequence) flat.push_back(tensor);
  for (const Tensor& item : tensor.items) flatten_into(flat, item);
}

/// An op that only moves elements keeps their packed type.
void pass_packed_type(const Step& step, Tensors& results) {
  if (!is_among(step.op,
                "Concat Expand Flatten Gather Pad Reshape Slice Split Squeeze Tile Transpose Unsqueeze"))
    return;
  for (Tensor& result : results) result.packed_type = step.input(0).packed_type;
}

class ModelReader {
 public:
  ModelReader(const Model& model, const ImportOptions& options)
      : model_(model), options_(options), sizes_(options) {}

  Imported read() && {
    const Attributes none;
    Scope scope{
        .body = model_.graph, .attributes = none, .opset = std::max<std::int64_t>(model_.graph.opset, 1)};
    scope.values = add_inputs(tracer_, model_.graph, options_, sizes_);
    Tensors outputs;
    try {
      for (const Tensor& output : run(scope)) flatten_into(outputs, output);
      for (Tensor& output : outputs) output = stored(output);
    } catch (const UserError& error) {
      throw UserError(error.what() + assumed_sizes());
    }
    Imported imported;
    imported.report.notes = notes();
    imported.graph = std::move(tracer_).finish(outputs);
    imported.report.symbols = sizes_.symbols();
    imported.report.files = model_.data_files;
    return imported;
  }

 private:
  /// A model often fits only some values of its named dimensions, so an error may be due to these.
  std::string assumed_sizes() const {
    const std::vector<std::string> assumed = assumed_values(sizes_.symbols());
    return assumed.empty() ? "" : fmt::format(" (assuming {}, which --dim changes)", join(assumed, ", "));
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> all;
    if (model_.graph.opset > kNewestOpset) {
      all.push_back(
          fmt::format("The model has opset {}, and its ops are read as in opset {}. One with a newer "
                      "attribute or input is opaque.",
                      model_.graph.opset, kNewestOpset));
    }
    if (!model_.missing_files.empty()) {
      all.push_back(
          fmt::format("The weights in {} are seeded, as there is no such file beside the model: {}.",
                      join(model_.missing_files, ", "), join(tracer_.seeded_constants(), ", ")));
    }
    if (!first_untyped_.empty()) {
      all.push_back(
          fmt::format("The model gives no shape for {}, so what depends on that is not planned. "
                      "onnx.shape_inference or --dim may supply it.",
                      first_untyped_));
    }
    return all;
  }

  /// An output as it lies in memory.
  Tensor stored(const Tensor& output) {
    if (!output.packed_type) return output;
    const std::string name = tracer_.names().take("packed");
    tracer_.begin({.name = name, .target = "onnx.Cast"});
    Tensor bytes = packed(tracer_, output);
    tracer_.name(bytes, name);
    return bytes;
  }

  std::optional<TensorType> stated_type(const Scope& scope, const std::string& name) {
    const auto found = scope.body.types.find(name);
    return found == scope.body.types.end() ? std::nullopt : sizes_.result_type(found->second);
  }

  /// An initializer joins the graph when it is first used.
  const Tensor* find(Scope& innermost, const std::string& name) {
    for (Scope* scope = &innermost; scope; scope = scope->outer) {
      if (const auto known = scope->values.find(name); known != scope->values.end()) return &known->second;
      if (const auto found = scope->body.initializers.find(name); found != scope->body.initializers.end()) {
        return &(scope->values[name] = loaded(tracer_, name, found->second, Origin::Initializer));
      }
    }
    return nullptr;
  }

  /// Empty for an optional input that is left out, here or by the function's caller.
  std::optional<Tensor> operand(Scope& scope, const std::string& name) {
    if (const Tensor* tensor = name.empty() ? nullptr : find(scope, name)) {
      limits::kListItems.check(copied_items_ += tensor->items.size());
      return *tensor;
    }
    const Scope* outermost = &scope;
    while (outermost->outer) outermost = outermost->outer;
    if (name.empty() || std::ranges::count(outermost->body.inputs, name) > 0) return std::nullopt;
    throw UserError(fmt::format("'{}' is not defined before it is used", name));
  }

  Tensors run(Scope& scope) {
    limits::kFunctionDepth.check(scope.depth);
    for (const Operation& operation : scope.body.operations) {
      if (operation.outputs.empty()) continue;
      try {
        run(scope, operation);
      } catch (const UserError& error) {
        if (scope.depth > 2) throw;  // the outer few calls say enough of where it is
        throw UserError(fmt::format("'{}' ({}): {}", operation.outputs[0], operation.op, error.what()));
      }
    }
    tracer_.begin({.name = tracer_.names().take("outputs"), .target = "onnx.Constant"});
    Tensors outputs;
    for (const std::string& name : scope.body.outputs) {
      const Tensor* output = find(scope, name);
      if (!output) throw UserError(fmt::format("nothing computes the output '{}'", name));
      outputs.push_back(*output);
    }
    return outputs;
  }

  void run(Scope& scope, const Operation& operation) {
    limits::kCalls.check(++operations_);  // functions that call each other can multiply them
    const auto name_of_output = [&](std::size_t i) {
      return tracer_.names().take(scope.prefix + readable_name(operation.outputs[i], operation.op));
    };
    const std::string name = name_of_output(0);
    const Call call{
        .name = name, .target = target_of(operation), .source = operation.source, .module = operation.module};
    tracer_.begin(call);
    const Attributes attributes = resolved_attributes(operation, scope);
    const auto run_body = [&](const Body& body, const Tensors& inputs) {
      Tensors outputs = run_nested(scope, body, inputs);
      tracer_.begin(call);
      return outputs;
    };
    Consulted consulted;
    Step step{tracer_,   operation.op, scope.opset, {}, attributes, operation.outputs.size(),
              consulted, run_body};
    for (const std::string& input : operation.inputs) step.inputs.push_back(operand(scope, input));
    while (step.output_count > 1 && operation.outputs[step.output_count - 1].empty()) --step.output_count;

    const std::optional<Tensors> inlined = inline_function(scope, operation, step, name);
    const Tensors results = inlined ? *inlined : translate(scope, operation, step);
    if (results.size() < step.output_count)
      throw UserError(fmt::format("it has only {}", counted(results.size(), "result")));
    for (std::size_t i = 0; i < step.output_count; ++i) {
      if (operation.outputs[i].empty()) continue;
      scope.values[operation.outputs[i]] = results[i];
      if (!inlined) tracer_.name(results[i], i == 0 ? name : name_of_output(i));
    }
  }

  /// A branch or a loop's body, which sees the names around it.
  Tensors run_nested(Scope& scope, const Body& body, const Tensors& inputs) {
    if (inputs.size() != body.inputs.size())
      throw UserError(fmt::format("its body must take {}", counted(inputs.size(), "input")));
    Scope inner{body, &scope, scope.attributes, scope.opset, scope.prefix, scope.depth + 1};
    for (std::size_t i = 0; i < inputs.size(); ++i) inner.values[body.inputs[i]] = inputs[i];
    return run(inner);
  }

  /// The results of a call of one of the model's functions.
  std::optional<Tensors> inline_function(Scope& scope, const Operation& operation, const Step& step,
                                         const std::string& name) {
    const auto found =
        model_.functions.find(function_key(operation.domain, operation.op, operation.overload));
    if (found == model_.functions.end()) return std::nullopt;
    const Body& function = found->second;
    if (step.inputs.size() > function.inputs.size())
      throw UserError("it has more inputs than its function takes");
    Attributes attributes = step.attributes;
    attributes.insert(function.defaults.begin(), function.defaults.end());
    Scope inner{function,   nullptr,        attributes, function.opset > 0 ? function.opset : scope.opset,
                name + "_", scope.depth + 1};
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      if (const std::optional<Tensor>& given = step.inputs[i]) inner.values[function.inputs[i]] = *given;
    }
    return run(inner);
  }

  Tensors translate(Scope& scope, const Operation& operation, const Step& step) {
    Tensors operands;
    for (const std::optional<Tensor>& input : step.inputs) {
      if (input) flatten_into(operands, *input);
    }
    const bool follows_unknown = std::ranges::count(operands, Tensor::Kind::Unknown, &Tensor::kind) > 0;
    if (const Translation* row =
            follows_unknown ? nullptr : find_translation(operation.domain, operation.op)) {
      try {
        Tensors results = row->translate(step);
        pass_packed_type(step, results);
        // Where an op may have gained a setting since, one that was not read could change its meaning.
        const bool is_settled = operation.domain.empty() && scope.opset <= kNewestOpset;
        if (results.size() >= step.output_count && (is_settled || step.is_fully_read())) return results;
      } catch (const aten::Unsupported&) {  // NOLINT(bugprone-empty-catch): it is made opaque below
      }
    }
    std::set<std::string> captures;
    collect_captures(step.attributes, captures);
    for (const std::string& name : captures) {
      if (const Tensor* captured = find(scope, name)) flatten_into(operands, *captured);
    }
    std::vector<std::optional<TensorType>> types;
    for (const std::string& output : std::span(operation.outputs).first(step.output_count)) {
      types.push_back(stated_type(scope, output));
      if (!types.back() && !output.empty() && first_untyped_.empty())
        first_untyped_ = fmt::format("'{}' ({})", output, operation.op);
    }
    return tracer_.opaque(operands, types);
  }

  const Model& model_;
  const ImportOptions& options_;
  Tracer tracer_;
  Sizes sizes_;
  std::size_t operations_ = 0;
  std::size_t copied_items_ = 0;  ///< Of sequences.
  std::string first_untyped_;
};

}  // namespace

// A model starts with its field 1, a small version number, and goes on with another of its fields.
bool is_model(std::string_view content) {
  constexpr std::string_view kNextFields = "\x12\x1a\x22\x28\x32\x3a\x42\x72";
  return content.size() > 2 && content[0] == '\x08' && content[1] > 0 && content[1] < 64 &&
         kNextFields.find(content[2]) != std::string_view::npos;
}

Imported read_model(std::string_view content, const std::string& file, const ImportOptions& options) {
  try {
    const Model model = parse_model(content, file);
    Imported imported = ModelReader(model, options).read();
    imported.identity = model_identity("ONNX", content);
    return imported;
  } catch (const MissingTypes& error) {
    throw MissingTypes(UserError(fmt::format("{}: {}", file, error.what())), error.inputs);
  } catch (const UserError& error) {
    throw UserError(fmt::format("{}: {}", file, error.what()));
  }
}

}  // namespace fusescope::onnx
