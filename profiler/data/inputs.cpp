#include "profiler/data/inputs.h"

#include <map>

#include "engine/import/model/weights.h"
#include "engine/reference/operations.h"
#include "engine/reference/seed_ranges.h"
#include "engine/reference/steps.h"

namespace fusescope {

struct Inputs::State {
  Device& device;
  std::uint64_t key;
  IdVector<NodeId, SeedRange> ranges;
  std::optional<DataFile> data;
  std::map<NodeId, DeviceMemory> storages;

  /// Fills the whole storage, so any layout is covered, gaps and overlaps included.
  void seed(std::byte* storage, NodeId node, const TensorType& type) const {
    reference::fill_uniform(device.reference(), storage, type.dtype,
                            storage_bytes(type) / size_of(type.dtype), key + static_cast<std::uint64_t>(node),
                            ranges[node].low, ranges[node].high);
  }

  void write(const Program& program, const LoadedProgram& loaded, BufferId input) const {
    const Buffer& buffer = program.buffers[input];
    const std::int64_t bytes = storage_bytes(buffer.type);
    if (bytes > 0) device.copy(loaded.address(input), storages.at(buffer.node).get(), bytes);
  }
};

reference::Value upload(Device& device, const StoredTensor& tensor) {
  reference::Value value = reference::allocate(device.reference(), tensor.dtype, tensor.shape, false);
  if (!tensor.bytes.empty()) device.upload(value.first.get(), std::as_bytes(std::span(tensor.bytes)));
  return value;
}

std::map<NodeId, const InputData*> model_weights(const Graph& graph) {
  std::map<NodeId, const InputData*> weights;
  for (const InputData& one : graph.input_data) weights[one.input] = &one;
  for (const InputRange& range : graph.ranges) weights.erase(range.input);
  return weights;
}

Inputs::Inputs(Device& device, const Graph& graph, std::uint64_t seed, std::string_view data,
               const std::string& data_name)
    : state_(new State{device, reference::scrambled(reference::scrambled(seed) + device.rank()),
                       seed_ranges(graph)}) {
  if (!data.empty() || !data_name.empty()) state_->data.emplace(graph, data, data_name);
  const std::map<NodeId, const InputData*> weights = model_weights(graph);
  for (const NodeId id : graph.inputs) {
    const TensorType& type = graph[id].type;
    const DeviceMemory storage = device.allocate(std::max<std::int64_t>(storage_bytes(type), 1));
    state_->storages[id] = storage;
    const StoredTensor* given = state_->data ? state_->data->find(input_key(graph[id])) : nullptr;
    if (!given && weights.contains(id) && storage_bytes(type) > 0) {
      const std::string bytes = read_input_data(*weights.at(id), type);
      device.upload(storage.get(), std::as_bytes(std::span(bytes)));
    } else {
      state_->seed(storage.get(), id, type);
    }
    if (given) reference::copy(device.reference(), {storage, type}, upload(device, *given));
  }
}

Inputs::~Inputs() = default;

void Inputs::write_all(const Program& program, const LoadedProgram& loaded) const {
  for (const BufferId id : program.buffers.ids()) {
    if (program.buffers[id].role == BufferRole::Input) state_->write(program, loaded, id);
  }
}

void Inputs::restore(const Program& program, const LoadedProgram& loaded) const {
  for (const BufferId id : overwritten_inputs(program)) state_->write(program, loaded, id);
}

void Inputs::fill_opaque(const Program& program, const LoadedProgram& loaded, int launch) const {
  for (const BufferId id : program.launches[launch].writes) {
    state_->seed(loaded.address(id), program.buffers[id].node, program.buffers[id].type);
  }
}

const DeviceMemory& Inputs::pristine(NodeId input) const { return state_->storages.at(input); }

const DataFile* Inputs::data() const { return state_->data ? &*state_->data : nullptr; }

}  // namespace fusescope
