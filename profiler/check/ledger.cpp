#include "profiler/check/ledger.h"

#include <algorithm>

#include "profiler/support/hash.h"
#include "profiler/support/wire.h"

namespace fusescope {
namespace {

/// A buffer's id differs from one program to the next, so it stands as its place among the arguments.
std::string position_in(const Launch& launch, BufferId id) {
  return wire::encode(std::ranges::find(launch.arguments, id) - launch.arguments.begin());
}

std::string overlaps_in(const Program& program, const Launch& launch) {
  std::string text;
  for (const BufferId written_id : launch.writes) {
    const Buffer& written = program.buffers[written_id];
    for (const BufferId id : launch.arguments) {
      const Buffer& other = program.buffers[id];
      if (other.storage == written.storage && other.offset < written.offset + written.bytes &&
          written.offset < other.offset + other.bytes) {
        text += position_in(launch, id) + wire::encode(written.offset - other.offset);
      }
    }
  }
  return text;
}

std::string tensors_of(const Program& program, const Launch& launch) {
  std::string text;
  for (const BufferId id : launch.arguments)
    text += wire::encode(program.buffers[id].node) + wire::encode(program.buffers[id].type);
  for (const TableWord& word : launch.kernel.table)
    text += (word.buffer ? position_in(launch, *word.buffer) : "") + wire::encode(word.value);
  for (const std::vector<TensorRef>* tensors : {&launch.operands, &launch.results}) {
    for (const TensorRef& tensor : *tensors)
      text += position_in(launch, tensor.buffer) + wire::encode(tensor.offset) + wire::encode(tensor.type);
  }
  return text;
}

}  // namespace

void Ledger::keep_result(NodeId node, const reference::Value& value) {
  constexpr std::int64_t kRoom = std::int64_t{1} << 30;
  if (results.contains(node) || result_bytes + storage_bytes(value.type) > kRoom) return;
  results.emplace(node, value);
  result_bytes += storage_bytes(value.type);
}

std::string code_key(const Program& program, std::span<const Launch> launches) {
  std::string key;
  for (const Launch& launch : launches) {
    const Kernel& kernel = launch.kernel;
    const std::vector<std::int64_t> shape{kernel.grid, kernel.block, kernel.shared_bytes,
                                          launch.algorithm.value_or(0)};
    key = hash_of({key, kernel.source, wire::encode(shape), wire::encode(launch.nodes),
                   tensors_of(program, launch), overlaps_in(program, launch)});
  }
  return key;
}

}  // namespace fusescope
