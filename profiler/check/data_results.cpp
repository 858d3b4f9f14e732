#include "profiler/check/data_results.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "engine/reference/interpreter.h"
#include "engine/reference/numbers.h"
#include "engine/reference/terms.h"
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
  bool sorted = false;   ///< A sort's positions.
};

IdVector<NodeId, Ancestry> ancestries(const Graph& graph, const DataFile& data) {
  IdVector<NodeId, Ancestry> all;
  const std::map<NodeId, const InputData*> weights = model_weights(graph);
  std::set<NodeId> lacking;
  for (const PassedInput& input : passed_inputs(graph)) {
    if (!data.find(input_key(input)) && !weights.contains(input.node)) lacking.insert(input.node);
  }
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    const bool missing = lacking.contains(id);
    const bool is_random = node.op == Op::Pointwise && node.pointwise == Pointwise::RandomBits;
    Ancestry own{tolerance_of(node.type.dtype), missing || is_random || node.op == Op::Opaque};
    for (const NodeId input : node.inputs) {
      own = {std::max(own.tolerance, all[input].tolerance), own.seeded || all[input].seeded};
    }
    own.sorted = node.op == Op::Sort ||
                 std::ranges::any_of(node.inputs, [&](NodeId input) { return all[input].sorted; });
    all.add(own);
  }
  return all;
}

std::string some_of(std::vector<std::string> names) { return abridged(std::move(names), 5); }

/// Floats that were rounded to whole numbers must match as integers must, unless they come from 16 bits,
/// where correct programs round differently.
double allowed_error(const Graph& graph, NodeId id, const Ancestry& ancestry) {
  while (reference::passes_values_on(graph[id]) || graph[id].op == Op::Update) id = graph[id].inputs[0];
  const Pointwise op = graph[id].pointwise;
  const bool is_whole = op == Pointwise::Floor || op == Pointwise::Ceil || op == Pointwise::Trunc ||
                        op == Pointwise::Round || op == Pointwise::FloorDiv || op == Pointwise::TruncDiv;
  return is_whole && ancestry.tolerance <= tolerance_of(DType::F32) ? 0 : ancestry.tolerance;
}

/// One element may be off by this many times the tolerance of the whole.
constexpr double kMostForOne = 8;

class FloatPairs {
 public:
  FloatPairs(const std::string& actual, const StoredTensor& stored)
      : actual_{const_cast<char*>(actual.data()), stored.dtype, false},
        stored_{const_cast<char*>(stored.bytes.data()), stored.dtype, false} {}

  double actual(std::int64_t i) const { return reference::plain_float(actual_, i); }
  double stored(std::int64_t i) const { return reference::plain_float(stored_, i); }

  /// Infinite where only one side is infinite or NaN.
  double error(std::int64_t i) const {
    const double a = actual(i);
    const double b = stored(i);
    if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
    return std::isfinite(a) && std::isfinite(b) ? std::fabs(a - b) : reference::infinity();
  }

  /// Zeros, and the huge numbers that masks fill in, say nothing of the size of the computed elements.
  bool shows_size(std::int64_t i) const {
    constexpr double kFill = 1e4;
    const double size = std::fabs(stored(i));
    return size > 0 && std::isfinite(size) && (size < kFill || error(i) > 0);
  }

 private:
  reference::Elements actual_;
  reference::Elements stored_;
};

struct StoredSizes {
  double typical = 0;
  double relative_l2 = 0;
};

/// Long doubles hold the square of any double.
StoredSizes sizes_of(const FloatPairs& pairs, std::int64_t count) {
  long double errors = 0;
  long double squares = 0;
  std::int64_t sized = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    if (const long double error = pairs.error(i); std::isfinite(error)) errors += error * error;
    if (!pairs.shows_size(i)) continue;
    squares += static_cast<long double>(pairs.stored(i)) * pairs.stored(i);
    ++sized;
  }
  // Against all zeros the error is absolute.
  if (sized == 0) return {1, static_cast<double>(std::sqrt(errors))};
  return {static_cast<double>(std::sqrt(squares / sized)),
          static_cast<double>(std::min(std::sqrt(errors / squares), 1e300L))};
}

/// Judges floats by whether another correct program could have computed them. `actual` has the dtype and
/// shape of `stored`, and `tolerance` is the relative L2 error allowed.
void judge_floats(Comparison& comparison, const std::string& actual, const StoredTensor& stored,
                  double tolerance) {
  const FloatPairs pairs(actual, stored);
  const std::int64_t count = element_count(stored.shape);
  const auto [typical, relative_l2] = sizes_of(pairs, count);

  std::int64_t notable = 0;
  std::int64_t far_off = 0;
  std::int64_t unlike = 0;
  std::int64_t worst = 0;
  double worst_share = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const double error = pairs.error(i);
    const double share =
        error == 0 || std::isinf(error) ? error : error / (std::fabs(pairs.stored(i)) + typical);
    notable += share > tolerance / 2 ? 1 : 0;
    far_off += share > tolerance * kMostForOne ? 1 : 0;
    unlike += std::isinf(error) ? 1 : 0;
    if (share > worst_share) worst = i;
    worst_share = std::max(worst_share, share);
  }
  comparison.relative_l2 = relative_l2;
  comparison.passed = far_off == 0 && relative_l2 <= tolerance;
  comparison.wrong =
      comparison.passed ? 0 : std::max<std::int64_t>(relative_l2 > tolerance ? notable : far_off, 1);
  comparison.detail.clear();
  if (comparison.passed) return;

  std::string cause = fmt::format("the relative L2 error is {:.3g}, over {:g}", relative_l2, tolerance);
  if (unlike > 0) {
    cause = counted(unlike, "element is", "elements are") + " infinite or NaN on one side only";
  } else if (relative_l2 <= tolerance) {
    cause = counted(far_off, "element is", "elements are") + " off by more than rounding explains";
  }
  const int digits = stored.dtype == DType::F64 ? 17 : 9;
  comparison.detail =
      fmt::format("{}; worst, {} is {:.{}g}, expected {:.{}g}", cause,
                  stored.shape.empty() ? "the value" : to_string(reference::place_of(worst, stored.shape)),
                  pairs.actual(worst), digits, pairs.stored(worst), digits);
}

Comparison against_data(Device& device, const Result& result, const StoredTensor& stored, double tolerance) {
  const reference::Difference difference =
      reference::compare(device.reference(), result.value, upload(device, stored));
  Comparison comparison = comparison_of(result.key, result.launch, device.rank(), difference);
  comparison.against = "data";
  if (!comparison.passed && is_float(stored.dtype))
    judge_floats(comparison, reference::download(device.reference(), result.value), stored, tolerance);
  return comparison;
}

/// The import works out most sizes from the data, but not those that take long or follow a collective.
void check_data_sizes(Device& device, const Graph& graph, const Inputs& inputs,
                      const IdVector<NodeId, Ancestry>& ancestry, CheckReport& report) {
  std::vector<DataSize> sizes = graph.data_sizes;
  std::erase_if(sizes, [&](const DataSize& size) { return ancestry[size.read_from].seeded; });
  std::vector<NodeId> nodes(sizes.size());
  std::ranges::transform(sizes, nodes.begin(), &DataSize::read_from);
  const auto known = [&](NodeId id) {
    return graph[id].op == Op::Input ? std::optional(reference::Value{inputs.original(id), graph[id].type})
                                     : std::nullopt;
  };
  ReferenceMachine& machine = device.reference();
  const std::vector<reference::Value> found =
      reference::interpret(machine, graph, nodes, known, std::nullopt);
  std::vector<std::string> unknown;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const TensorType& type = found[i].type;
    const reference::Difference difference = reference::compare(
        machine, reference::full(machine, type.dtype, type.shape, sizes[i].value), found[i]);
    if (difference.undecided > 0) unknown.push_back(sizes[i].symbol);
    if (difference.wrong == 0) continue;
    throw UserError(fmt::format(
        "{}: this data gives {}={}, but the graph is planned for {}; set it with --dim",
        inputs.data()->name(), sizes[i].symbol, reference::spelled(machine, found[i]), sizes[i].value));
  }
  if (unknown.empty()) return;
  report.status = CheckStatus::Partial;
  report.notes.push_back(fmt::format("Assumed, as the check cannot work them out from {}: {}.",
                                     inputs.data()->name(), some_of(unknown)));
}

/// The results as a data file has them: an updated storage is there as each of the inputs that lie in it.
std::vector<Result> as_stored(const Graph& graph, const std::vector<Result>& results) {
  std::vector<PassedInput> windows = passed_inputs(graph);
  std::erase_if(windows, [](const PassedInput& input) { return !input.is_window; });
  std::vector<Result> stored;
  for (const Result& result : results) {
    const std::size_t before = stored.size();
    for (const PassedInput& window : windows) {
      if (result.key != mutated_key(graph[window.node])) continue;
      stored.push_back({mutated_key(window), result.node, result.buffer, result.launch,
                        window_on(result.value.first, window)});
    }
    if (stored.size() == before) stored.push_back(result);
  }
  return stored;
}

}  // namespace

void compare_with_data(Device& device, const Graph& graph, const Inputs& inputs,
                       const std::vector<Result>& results, CheckReport& report) {
  if (inputs.data() == nullptr) return;
  const DataFile& data = *inputs.data();
  const IdVector<NodeId, Ancestry> ancestry = ancestries(graph, data);
  check_data_sizes(device, graph, inputs, ancestry, report);
  std::set<std::string> unused;
  for (const auto& [key, tensor] : data.tensors()) unused.insert(key);

  std::vector<std::string> missing;
  for (const PassedInput& input : passed_inputs(graph)) {
    if (unused.erase(input_key(input)) == 0 && ancestry[input.node].seeded) missing.push_back(input.name);
  }
  std::vector<std::string> seeded;
  std::vector<std::string> after_sorts;
  for (const Result& result : as_stored(graph, results)) {
    if (unused.erase(result.key) == 0) continue;
    if (ancestry[result.node].seeded) {
      seeded.push_back(result.key);
    } else {
      const double tolerance = allowed_error(graph, result.node, ancestry[result.node]);
      report.comparisons.push_back(against_data(device, result, data.tensors().at(result.key), tolerance));
      if (!report.comparisons.back().passed && ancestry[result.node].sorted)
        after_sorts.push_back(result.key);
    }
  }

  if (!missing.empty())
    report.notes.push_back(
        fmt::format("Seeded, as {} does not have them: {}.", data.name(), some_of(missing)));
  if (!after_sorts.empty()) {
    report.notes.push_back(fmt::format(
        "Ties may explain the differences in {}. Sorts and topk keep equal elements in order here, which "
        "PyTorch promises only with stable=True, and rounding can swap elements that are nearly equal.",
        some_of(after_sorts)));
  }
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
    tensors[key] = {x.type.dtype, x.type.shape, reference::download(device.reference(), as_bits(x))};
  };
  for (const PassedInput& input : passed_inputs(graph))
    add(input_key(input), window_on(inputs.original(input.node), input));
  for (const Result& result : as_stored(graph, results)) add(result.key, result.value);
  return to_safetensors(tensors);
}

}  // namespace fusescope
