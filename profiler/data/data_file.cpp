#include "profiler/data/data_file.h"

#include "engine/support/error.h"

namespace fusescope {
namespace {

std::map<std::string, NodeId> nodes_by_key(const Graph& graph) {
  std::map<std::string, NodeId> nodes;
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    nodes[node.op == Op::Input ? input_key(node) : value_key(node)] = id;
    if (node.op == Op::Update) nodes[mutated_key(graph[node.updates])] = id;
  }
  for (std::size_t position = 0; position < graph.outputs.size(); ++position) {
    if (const std::optional<NodeId> output = graph.outputs[position]) nodes[output_key(position)] = *output;
  }
  return nodes;
}

std::string_view why_unknown(std::string_view key) {
  if (key.starts_with("input.")) return "the graph has no input of that name";
  if (key.starts_with("output.")) return "the graph returns no tensor at that position";
  if (key.starts_with("mutated.")) return "the graph updates no input of that name";
  if (key.starts_with("value.")) return "the graph computes no value of that name";
  return "a key must be input.NAME, output.N, mutated.NAME or value.NODE";
}

}  // namespace

std::string input_key(const Node& input) { return "input." + input.name; }
std::string output_key(std::size_t position) { return "output." + std::to_string(position); }
std::string mutated_key(const Node& input) { return "mutated." + input.name; }
std::string value_key(const Node& node) { return "value." + node.name; }

DataFile::DataFile(const Graph& graph, std::string_view content, std::string name)
    : name_(std::move(name)), tensors_(parse_safetensors(content, name_)) {
  const std::map<std::string, NodeId> nodes = nodes_by_key(graph);
  for (const auto& [key, tensor] : tensors_) {
    const auto found = nodes.find(key);
    if (found == nodes.end()) throw UserError(fmt::format("{}: '{}': {}", name_, key, why_unknown(key)));
    const TensorType& type = graph[found->second].type;
    if (tensor.dtype != type.dtype || tensor.shape != type.shape) {
      throw UserError(fmt::format("{}: '{}': it is {}{}, but the graph has {}", name_, key,
                                  name_of(tensor.dtype), to_string(tensor.shape), to_string(type)));
    }
  }
}

const StoredTensor* DataFile::find(const std::string& key) const {
  const auto found = tensors_.find(key);
  return found == tensors_.end() ? nullptr : &found->second;
}

}  // namespace fusescope
