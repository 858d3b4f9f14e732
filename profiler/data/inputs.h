#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "engine/reference/seed_ranges.h"
#include "engine/reference/value.h"
#include "profiler/data/data_file.h"
#include "profiler/device/loaded_program.h"

namespace fusescope {

/// A stored tensor's copy on a device.
reference::Value upload(Device& device, const StoredTensor& tensor);

/// A passed tensor's elements, in `memory` that holds its node's.
reference::Value window_on(const std::shared_ptr<std::byte>& memory, const PassedInput& input);

/// The weights and constants that a model gives its inputs, but for those that the user gave a range.
std::map<NodeId, const InputData*> model_weights(const Graph& graph);

/// A graph's inputs on a device, as they are before any run. They suit every program of that graph, and keep
/// no reference to it, so they can be cached by graph, seed and data. The device must outlive them.
class Inputs {
 public:
  /// Takes what it can from `data`, the content of the safetensors file `data_name` if there is one, then
  /// the model's own weights, unless they are given a range, and makes the rest from the seed and the
  /// device's rank. Throws UserError for data that does not fit the graph, or weights whose file has changed.
  Inputs(Device& device, const Graph& graph, std::uint64_t seed, std::string_view data = {},
         const std::string& data_name = {});

  /// Copies every input into a program's buffers.
  void write_all(const LoadedProgram& loaded) const;
  /// Copies only the inputs that a run overwrites.
  void restore(const LoadedProgram& loaded) const;
  /// Stands in for an opaque launch: fills what it writes with seeded data, by a kernel on a GPU.
  void fill_opaque(const LoadedProgram& loaded, int launch) const;

  /// Frees the device's memory, for a program that needs it. From now on a seeded input is seeded again each
  /// time, and any other comes from the host's memory.
  void leave_device();

  /// The storage of an Input node, in that node's layout.
  DeviceMemory original(NodeId input) const;
  /// What a node is seeded with, or would be if it were an input.
  SeedRange range(NodeId node) const { return ranges_[node]; }
  /// Null when no data was given.
  const DataFile* data() const { return data_ ? &*data_ : nullptr; }

 private:
  void fill_seeded(std::byte* storage, NodeId node, const TensorType& type) const;
  const StoredTensor* given(const PassedInput& input) const {
    return data_ ? data_->find(input_key(input)) : nullptr;
  }
  void write_data(const std::vector<PassedInput>& inputs) const;
  void write(const LoadedProgram& loaded, BufferId input) const;

  Device& device_;
  std::uint64_t key_;
  IdVector<NodeId, SeedRange> ranges_;
  std::optional<DataFile> data_;
  std::map<NodeId, DeviceMemory> storages_;
  std::map<NodeId, TensorType> types_;
  std::set<NodeId> unseeded_;  ///< Those that hold data or weights.
  bool has_left_device_ = false;
};

}  // namespace fusescope
