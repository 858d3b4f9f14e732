#include "profiler/data/inputs.h"

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "engine/import/model/weights.h"
#include "engine/reference/operations.h"
#include "engine/reference/steps.h"
#include "engine/support/error.h"

namespace fusescope {

reference::Value upload(Device& device, const StoredTensor& tensor) {
  reference::Value value = reference::allocate(device.reference(), tensor.dtype, tensor.shape, false);
  device.upload(value.first.get(), std::as_bytes(std::span(tensor.bytes)));
  return value;
}

reference::Value window_on(const std::shared_ptr<std::byte>& memory, const PassedInput& input) {
  return {{memory, memory.get() + input.offset}, input.type};
}

std::map<NodeId, const InputData*> model_weights(const Graph& graph) {
  std::map<NodeId, const InputData*> weights;
  for (const InputData& one : graph.input_data) weights[one.input] = &one;
  for (const InputRange& range : graph.ranges) weights.erase(range.input);
  return weights;
}

Inputs::Inputs(Device& device, const Graph& graph, std::uint64_t seed, std::string_view data,
               const std::string& data_name)
    : device_(device),
      key_(reference::scrambled(reference::scrambled(seed) + device.rank())),
      ranges_(seed_ranges(graph)) {
  if (!data.empty() || !data_name.empty()) data_.emplace(graph, data, data_name);
  const std::map<NodeId, const InputData*> weights = model_weights(graph);
  const std::vector<PassedInput> passed = passed_inputs(graph);
  std::set<NodeId> in_data;
  for (const PassedInput& input : passed) {
    if (given(input) == nullptr) continue;
    unseeded_.insert(input.node);
    if (!input.is_window) in_data.insert(input.node);
  }
  for (const NodeId id : graph.inputs) {
    const TensorType& type = graph[id].type;
    const DeviceMemory storage = device.allocate(std::max<std::int64_t>(storage_bytes(type), 1));
    storages_[id] = storage;
    types_[id] = type;
    if (!in_data.contains(id) && weights.contains(id) && storage_bytes(type) > 0) {
      const std::string bytes = read_input_data(*weights.at(id), type);
      device.upload(storage.get(), std::as_bytes(std::span(bytes)));
      unseeded_.insert(id);
    } else {
      fill_seeded(storage.get(), id, type);
    }
  }
  write_data(passed);
}

/// Fills the whole storage, so any layout is covered, gaps and overlaps included.
void Inputs::fill_seeded(std::byte* storage, NodeId node, const TensorType& type) const {
  fill_from_range(device_.reference(), storage, type.dtype, storage_bytes(type) / size_of(type.dtype),
                  key_ + static_cast<std::uint64_t>(node), ranges_[node]);
}

void Inputs::write_data(const std::vector<PassedInput>& inputs) const {
  const auto bits_of = [&](const PassedInput& input) {
    return as_bits(window_on(storages_.at(input.node), input));
  };
  for (const PassedInput& input : inputs) {
    if (const StoredTensor* tensor = given(input))
      reference::copy(device_.reference(), bits_of(input), as_bits(upload(device_, *tensor)));
  }
  for (const PassedInput& input : inputs) {
    const StoredTensor* tensor = input.is_window ? given(input) : nullptr;
    if (tensor == nullptr || reference::download(device_.reference(), bits_of(input)) == tensor->bytes)
      continue;
    throw UserError(
        fmt::format("{}: '{}': it shares its storage with another input, and the file gives the same bytes "
                    "other values there",
                    data_->name(), input_key(input)));
  }
}

void Inputs::write(const LoadedProgram& loaded, BufferId input) const {
  const Buffer& buffer = loaded.program().buffers[input];
  const auto kept = storages_.find(buffer.node);
  if (kept == storages_.end()) return fill_seeded(loaded.address(input), buffer.node, buffer.type);
  device_.copy(loaded.address(input), kept->second.get(), storage_bytes(buffer.type));
}

void Inputs::leave_device() {
  if (std::exchange(has_left_device_, true)) return;
  std::erase_if(storages_, [this](const auto& storage) { return !unseeded_.contains(storage.first); });
  for (auto& [id, storage] : storages_) {
    const std::int64_t bytes = storage_bytes(types_.at(id));
    const DeviceMemory on_host = device_.allocate_on_host(std::max<std::int64_t>(bytes, 1));
    device_.copy(on_host.get(), storage.get(), bytes);
    storage = on_host;
  }
}

DeviceMemory Inputs::original(NodeId input) const {
  if (const auto kept = storages_.find(input); kept != storages_.end()) return kept->second;
  const TensorType& type = types_.at(input);
  DeviceMemory storage = device_.allocate(std::max<std::int64_t>(storage_bytes(type), 1));
  fill_seeded(storage.get(), input, type);
  return storage;
}

void Inputs::write_all(const LoadedProgram& loaded) const {
  for (const BufferId id : loaded.program().buffers.ids()) {
    if (loaded.program().buffers[id].role == BufferRole::Input) write(loaded, id);
  }
}

void Inputs::restore(const LoadedProgram& loaded) const {
  for (const BufferId id : overwritten_inputs(loaded.program())) write(loaded, id);
}

void Inputs::fill_opaque(const LoadedProgram& loaded, int launch) const {
  const Program& program = loaded.program();
  for (const BufferId id : program.launches[launch].writes)
    fill_seeded(loaded.address(id), program.buffers[id].node, program.buffers[id].type);
}

}  // namespace fusescope
