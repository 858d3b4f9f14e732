#include "engine/inductor/saved.h"

#include <algorithm>
#include <set>

namespace fusescope::inductor {
namespace {

std::vector<NodeId> returned_tensors(const Graph& graph) {
  std::vector<NodeId> tensors;
  for (const std::optional<NodeId>& output : graph.outputs) {
    if (output) tensors.push_back(*output);
  }
  return tensors;
}

// A copy that only changes the layout, or a node that a pass made, has no line of its own.
SourceLine line_behind(const Graph& graph, NodeId node) {
  for (; graph[node].call; node = graph[node].inputs[0]) {
    const SourceLine& source = graph.calls[*graph[node].call].source;
    if (!source.file.empty() || graph[node].inputs.empty()) return source;
  }
  return {};
}

}  // namespace

// The forward returns the user's results and then the saved tensors, in the order that the backward takes
// them. Names would not do, since Inductor's passes rename nodes.
std::vector<SavedTensor> saved_tensors(const Graph& forward, const Graph& backward) {
  std::vector<NodeId> taken = backward.inputs;
  std::erase_if(taken, [&](NodeId input) {
    const std::string& name = backward[input].name;
    return name.starts_with("tangents_") || name.starts_with("_tensor_constant");
  });
  const std::vector<NodeId> given = returned_tensors(forward);
  if (given.size() < taken.size()) return {};
  const std::size_t results = given.size() - taken.size();

  std::set<NodeId> shared;  // storages, as the forward's nodes
  for (std::size_t i = 0; i < results; ++i) shared.insert(base_of(forward, given[i]));
  for (const NodeId output : returned_tensors(backward)) {
    const auto input = std::ranges::find(taken, base_of(backward, output));
    if (input != taken.end()) shared.insert(base_of(forward, given[results + (input - taken.begin())]));
  }

  std::vector<SavedTensor> saved;
  std::set<NodeId> counted;
  for (std::size_t i = 0; i < taken.size(); ++i) {
    const NodeId output = given[results + i];
    const NodeId base = base_of(forward, output);
    const TensorType& type = forward[output].type;
    if (type.dtype != backward[taken[i]].type.dtype ||
        type.shape.size() != backward[taken[i]].type.shape.size())
      return {};
    SavedTensor& tensor = saved.emplace_back();
    tensor.name = backward[taken[i]].name;
    tensor.type = type;
    tensor.bytes = counted.insert(base).second ? storage_bytes(forward[base].type) : 0;
    tensor.source = line_behind(forward, base);
    tensor.is_input = forward[base].op == Op::Input;
    tensor.is_shared = tensor.is_input || shared.contains(base);
    tensor.in_forward = base;
    tensor.in_backward = taken[i];
  }
  std::ranges::stable_sort(saved, {},
                           [](const SavedTensor& each) { return std::pair(each.is_input, -each.bytes); });
  return saved;
}

std::vector<SavedByLine> saved_by_line(const std::vector<SavedTensor>& saved) {
  std::vector<SavedByLine> lines;
  for (const SavedTensor& tensor : saved) {
    if (tensor.is_input) continue;
    auto line = std::ranges::find_if(lines, [&](const SavedByLine& each) {
      return each.source.line == tensor.source.line && each.source.file == tensor.source.file;
    });
    if (line == lines.end()) line = lines.insert(line, {tensor.source});
    line->bytes += tensor.bytes;
    ++line->tensors;
  }
  std::ranges::stable_sort(lines, std::greater(), &SavedByLine::bytes);
  return lines;
}

std::string place_of(const SourceLine& source) {
  if (source.file.empty()) return {};
  return source.file.substr(source.file.rfind('/') + 1) + ":" + std::to_string(source.line);
}

std::int64_t saved_bytes(const std::vector<SavedTensor>& saved) {
  std::int64_t bytes = 0;
  for (const SavedTensor& each : saved) bytes += each.is_input ? 0 : each.bytes;
  return bytes;
}

}  // namespace fusescope::inductor
