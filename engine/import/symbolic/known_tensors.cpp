#include "engine/import/symbolic/known_tensors.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <span>

#include "engine/graph/convolution_node.h"
#include "engine/graph/inference.h"
#include "engine/graph/layout.h"
#include "engine/import/model/weights.h"
#include "engine/import/symbolic/terms.h"
#include "engine/reference/interpreter.h"
#include "engine/reference/operations.h"
#include "engine/support/limits.h"

namespace fusescope::symbolic {
namespace {

constexpr std::int64_t kMostWork = 1L << 26;  // elements and products, which is a few seconds
constexpr std::int64_t kMostBytesToSet = 1L << 20;

std::int64_t work_of(const Graph& graph, const Node& node) {
  std::int64_t terms = node.op == Op::Matmul ? graph[node.inputs[0]].type.shape.back() : 1;
  if (node.op == Op::Convolution) terms = convolution_depth(graph, node);
  return is_view(node.op) ? 1
                          : std::min(element_count(node.type), kMostWork) * std::min(terms, kMostWork) + 1;
}

bool follows_from_operands(Op op) {
  constexpr Op kOthers[]{Op::Input,     Op::Opaque,        Op::OpaqueItem, Op::AllReduce,
                         Op::AllGather, Op::ReduceScatter, Op::AllToAll};
  return std::ranges::count(kOthers, op) == 0;
}

reference::Value host_copy(ReferenceMachine& machine, std::string_view bytes, const TensorType& type) {
  const std::shared_ptr<std::byte> memory = machine.allocate(std::ssize(bytes) + 1);
  if (!bytes.empty()) std::memcpy(memory.get(), bytes.data(), bytes.size());
  return {memory, type};
}

aten::Value python_number(ReferenceMachine& machine, const reference::Value& element) {
  const DType from = element.type.dtype;
  const DType wide = is_float(from) ? DType::F64 : DType::I64;
  const std::string bytes = reference::download(
      machine, reference::pointwise(machine, Pointwise::Cast, from, {element}, wide, element.type.shape));
  Scalar value = is_float(from) ? Scalar(0.0) : Scalar(std::int64_t{0});
  std::visit([&](auto& held) { std::memcpy(&held, bytes.data(), sizeof held); }, value);
  return number_of(value, python_type(from));
}

// The element of an input that a node is, through views and through casts of row-major tensors.
std::optional<StridedView> place_in_input(const Graph& graph, NodeId element) {
  std::optional<StridedView> place = strided_view(graph, element);
  while (place && graph[place->base].op != Op::Input) {
    const Node& node = graph[place->base];
    const bool converts = node.op == Op::Pointwise && node.inputs.size() == 1 &&
                          (node.pointwise == Pointwise::Copy || node.pointwise == Pointwise::Cast);
    const std::optional<StridedView> source = converts ? strided_view(graph, node.inputs[0]) : std::nullopt;
    if (!source || !is_row_major(stored_type(node)) || !is_row_major(source->type)) return std::nullopt;
    place = {source->base, source->offset + place->offset};
  }
  return place;
}

}  // namespace

KnownTensors::KnownTensors(const Graph& graph, const ImportOptions& options)
    : graph_(graph), options_(options), machine_(make_host_machine()) {}

void KnownTensors::add(InputData data) { input_data_.push_back(std::move(data)); }

std::string KnownTensors::bytes_of(const Scalar& value, DType dtype) {
  return reference::download(*machine_, reference::full(*machine_, dtype, {}, value));
}

void KnownTensors::add(NodeId input, const std::vector<Scalar>& elements) {
  const TensorType& type = graph_[input].type;
  limits::kExpandedBytes.check(storage_bytes(type));
  std::string listed;
  for (const Scalar& element : elements) listed += bytes_of(element, type.dtype);
  InputData data{.input = input, .bytes = std::string(storage_bytes(type), '\0')};
  const reference::Value stored = host_copy(*machine_, data.bytes, type);
  reference::copy(*machine_, stored, host_copy(*machine_, listed, contiguous(type.dtype, type.shape)));
  machine_->download(std::as_writable_bytes(std::span(data.bytes)), stored.first.get());
  add(std::move(data));
}

std::optional<KnownTensors::Held> KnownTensors::given(NodeId id) {
  const Node& node = graph_[id];
  if (storage_bytes(node.type) > kMostWork) return std::nullopt;
  const auto tensor = options_.data.find((node.op == Op::Input ? "input." : "value.") + node.name);
  const TensorType stored = contiguous(node.type.dtype, node.type.shape);
  if (tensor != options_.data.end() && tensor->second.dtype == stored.dtype &&
      tensor->second.shape == stored.shape && std::ssize(tensor->second.bytes) == dense_bytes(stored)) {
    return Held{host_copy(*machine_, tensor->second.bytes, stored), true};
  }
  if (node.op != Op::Input) return std::nullopt;
  const auto spec = options_.inputs.find(node.name);
  if (const auto range = spec == options_.inputs.end() ? std::nullopt : spec->second.range) {
    if (range->first != range->second) return std::nullopt;
    return Held{reference::full(*machine_, stored.dtype, stored.shape, range->first)};
  }
  const auto data = std::ranges::find(input_data_, id, &InputData::input);
  if (data == input_data_.end()) return std::nullopt;
  return Held{host_copy(*machine_, read_input_data(*data, node.type), node.type)};
}

// Whether all that the target is computed from is known. It is then in `held_`.
bool KnownTensors::gather_sources(NodeId target, bool& is_from_data) {
  std::int64_t work = 0;
  for (std::set<NodeId> waiting{target}; !waiting.empty();) {
    const NodeId id = waiting.extract(std::prev(waiting.end())).value();
    if (++work_ + work > kMostWork) return false;
    if (!held_.contains(id)) {
      if (std::optional<Held> found = given(id)) held_[id] = std::move(*found);
    }
    if (held_.contains(id)) {
      is_from_data = is_from_data || held_[id].is_from_data;
      continue;
    }
    if (!follows_from_operands(graph_[id].op)) return false;
    work += work_of(graph_, graph_[id]);
    waiting.insert(graph_[id].inputs.begin(), graph_[id].inputs.end());
  }
  return (work_ += work) <= kMostWork;
}

std::optional<KnownTensors::Found> KnownTensors::value_of(NodeId element) {
  const auto held = [&](NodeId id) {
    return held_.contains(id) ? std::optional(held_[id].value) : std::nullopt;
  };
  // The tensor under the element is kept, as tolist() reads all of its elements in turn.
  for (const NodeId target : {base_of(graph_, element), element}) {
    bool is_from_data = false;
    if (!gather_sources(target, is_from_data)) continue;
    reference::Value value = reference::interpret(*machine_, graph_, {target}, held)[0];
    held_[target] = {std::move(value), is_from_data};
  }
  if (!held_.contains(element)) return std::nullopt;
  return Found{python_number(*machine_, held_[element].value),
               held_[element].is_from_data ? Symbol::Source::Data : Symbol::Source::File};
}

void KnownTensors::set(NodeId element, const Scalar& value) {
  const std::optional<StridedView> place = place_in_input(graph_, element);
  if (!place) return;
  const TensorType& type = graph_[place->base].type;
  if (storage_bytes(type) > kMostBytesToSet) return;
  auto data = std::ranges::find(input_data_, place->base, &InputData::input);
  if (data == input_data_.end()) {
    // The other elements are 1, which suits a count, a divisor and nearly any index.
    const std::string one = bytes_of(std::int64_t{1}, type.dtype);
    data = input_data_.insert(data, {.input = place->base});
    while (std::ssize(data->bytes) < storage_bytes(type)) data->bytes += one;
  }
  if (!data->file.empty()) *data = {.input = place->base, .bytes = read_input_data(*data, type)};
  const std::string bytes = bytes_of(value, type.dtype);
  data->bytes.replace(place->offset * bytes.size(), bytes.size(), bytes);
}

std::optional<aten::Value> number_in_data(const ImportOptions& options, const std::string& key) {
  const auto found = options.data.find(key);
  if (found == options.data.end() || std::ssize(found->second.bytes) != size_of(found->second.dtype))
    return std::nullopt;
  const std::unique_ptr<ReferenceMachine> machine = make_host_machine();
  return python_number(*machine,
                       host_copy(*machine, found->second.bytes, contiguous(found->second.dtype, {})));
}

}  // namespace fusescope::symbolic
