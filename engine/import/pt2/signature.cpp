#include "engine/import/pt2/signature.h"

namespace fusescope::pt2 {
namespace {

std::optional<std::string> name_in_module(const Json& spec) {
  for (const char* key : {"parameter_name", "buffer_name", "tensor_constant_name"}) {
    if (spec.contains(key)) return spec.at(key).get<std::string>();
  }
  return std::nullopt;
}

std::string input_for(const Signature& signature, const std::string& weight) {
  for (const auto& [input, name] : signature.weights) {
    if (name == weight) return input;
  }
  throw UserError(fmt::format("it updates '{}', which is not among its inputs", weight));
}

/// PyTorch 2.1 has maps of names. The updates come first among the outputs.
Signature read_maps(const Json& maps, const Json& graph) {
  Signature signature;
  for (const char* key : {"inputs_to_parameters", "inputs_to_buffers"}) {
    signature.weights.merge(maps.at(key).get<std::map<std::string, std::string>>());
  }
  const Json& updates = maps.at("buffers_to_mutate");
  for (std::size_t position = 0; position < updates.size(); ++position) {
    const std::string& output = tensor_name(choice_in(graph.at("outputs").at(position)).value);
    signature.not_returned[position] = input_for(signature, updates.at(output).get<std::string>());
  }
  return signature;
}

}  // namespace

Signature read_signature(const Json& graph_module) {
  const Json& specs = graph_module.at("signature");
  if (!specs.contains("input_specs")) return read_maps(specs, graph_module.at("graph"));
  Signature signature;
  for (const Json& input : items_of(specs.at("input_specs"))) {
    const Json& spec = choice_in(input).value;
    if (const std::optional<std::string> name = name_in_module(spec))
      signature.weights[tensor_name(spec.at("arg"))] = *name;
  }
  const Json::array_t& outputs = items_of(specs.at("output_specs"));
  for (std::size_t position = 0; position < outputs.size(); ++position) {
    const Choice output = choice_in(outputs[position]);
    if (output.kind == "token") signature.not_returned[position] = "";
    if (!output.kind.ends_with("_mutation")) continue;
    const std::optional<std::string> weight = name_in_module(output.value);
    signature.not_returned[position] =
        weight ? input_for(signature, *weight) : output.value.at("user_input_name").get<std::string>();
  }
  return signature;
}

}  // namespace fusescope::pt2
