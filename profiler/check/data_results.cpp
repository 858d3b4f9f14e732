#include "profiler/check/data_results.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

/// The relative L2 error allowed between two correct ways of computing with a type.
double tolerance_of(DType dtype) {
  switch (dtype) {
    case DType::F8E5M2: return 0.125;
    case DType::F8E4M3: return 0.0625;
    case DType::BF16: return 3e-2;
    case DType::F16: return 5e-3;
    case DType::F32: return 1e-4;
    case DType::F64: return 1e-9;
    default: return 0;
  }
}

/// What a node's value depends on.
struct Ancestry {
  double tolerance = 0;  ///< Of the coarsest float type on the way.
  bool seeded = false;   ///< An input that no file has, a random number, or an opaque result.
};

IdVector<NodeId, Ancestry> ancestries(const Graph& graph, const DataFile& data) {
  IdVector<NodeId, Ancestry> all;
  const std::map<NodeId, const InputData*> weights = model_weights(graph);
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    const bool missing = node.op == Op::Input && !data.find(input_key(node)) && !weights.contains(id);
    const bool is_random = node.op == Op::Pointwise && node.pointwise == Pointwise::RandomBits;
    Ancestry own{tolerance_of(node.type.dtype), missing || is_random || node.op == Op::Opaque};
    for (const NodeId input : node.inputs) {
      own = {std::max(own.tolerance, all[input].tolerance), own.seeded || all[input].seeded};
    }
    all.add(own);
  }
  return all;
}

std::string some_of(std::vector<std::string> names) { return abridged(std::move(names), 5); }

Comparison against_data(Device& device, const Result& result, const StoredTensor& stored, double tolerance) {
  const reference::Difference difference =
      reference::compare(device.reference(), result.value, upload(device, stored));
  Comparison comparison = comparison_of(result.key, result.launch, device.rank(), difference);
  comparison.against = "data";
  if (!is_float(stored.dtype)) return comparison;
  comparison.passed = difference.unlike == 0 && difference.relative_l2 <= tolerance;
  if (comparison.passed) {
    comparison.wrong = 0;
    comparison.detail.clear();
  } else {
    const std::string cause =
        difference.unlike > 0
            ? fmt::format("{} infinite or NaN on one side only",
                          counted(difference.unlike, "element is", "elements are"))
            : fmt::format("the relative L2 error is {:.3g}, over {:g}", difference.relative_l2, tolerance);
    comparison.detail = fmt::format("{}; first, {}", cause, difference.first_wrong);
  }
  return comparison;
}

}  // namespace

void compare_with_data(Device& device, const Graph& graph, const Inputs& inputs,
                       const std::vector<Result>& results, CheckReport& report) {
  if (inputs.data() == nullptr) return;
  const DataFile& data = *inputs.data();
  const IdVector<NodeId, Ancestry> ancestry = ancestries(graph, data);
  std::set<std::string> unused;
  for (const auto& [key, tensor] : data.tensors()) unused.insert(key);

  std::vector<std::string> missing;
  for (const NodeId input : graph.inputs) {
    unused.erase(input_key(graph[input]));
    if (ancestry[input].seeded) missing.push_back(graph[input].name);
  }
  std::vector<std::string> seeded;
  for (const Result& result : results) {
    if (unused.erase(result.key) == 0) continue;
    if (ancestry[result.node].seeded) {
      seeded.push_back(result.key);
    } else {
      report.comparisons.push_back(
          against_data(device, result, data.tensors().at(result.key), ancestry[result.node].tolerance));
    }
  }

  if (!missing.empty())
    report.notes.push_back(
        fmt::format("Seeded, as {} does not have them: {}.", data.name(), some_of(missing)));
  if (!seeded.empty()) {
    report.notes.push_back(fmt::format("Not compared with {}, as they depend on seeded values: {}.",
                                       data.name(), some_of(seeded)));
  }
  if (!unused.empty()) {
    report.notes.push_back(
        fmt::format("Not compared with {}, as their nodes are not set to memory=global: {}.", data.name(),
                    some_of({unused.begin(), unused.end()})));
  }
  if (!seeded.empty() || !unused.empty()) report.status = CheckStatus::Partial;
}

std::string saved_data(Device& device, const Graph& graph, const Inputs& inputs,
                       const std::vector<Result>& results) {
  StoredTensors tensors;
  const auto add = [&](const std::string& key, const reference::Value& x) {
    tensors[key] = {x.type.dtype, x.type.shape, reference::download(device.reference(), x)};
  };
  for (const NodeId id : graph.inputs) add(input_key(graph[id]), {inputs.pristine(id), graph[id].type});
  for (const Result& result : results) add(result.key, result.value);
  return to_safetensors(tensors);
}

}  // namespace fusescope
