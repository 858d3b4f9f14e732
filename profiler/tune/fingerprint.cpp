#include "profiler/tune/fingerprint.h"

#include <fmt/core.h>

#include "profiler/support/hash.h"

namespace fusescope {
namespace {

std::string address_of(const Program& program, BufferId id) {
  const Buffer& buffer = program.buffers[id];
  return fmt::format("{}+{};", buffer.storage ? static_cast<int>(*buffer.storage) : -1, buffer.offset);
}

std::string describe(const Program& program, const Launch& launch) {
  const Kernel& kernel = launch.kernel;
  std::string text =
      fmt::format("{} {} {} {} {} {};", name_of(launch.kind), kernel.grid, kernel.block, kernel.shared_bytes,
                  launch.algorithm.value_or(0), launch.joins_before.value_or(-1));
  for (const BufferId argument : launch.arguments) text += address_of(program, argument);
  for (const TableWord& word : kernel.table) {
    text += fmt::format("{}{};", word.buffer ? address_of(program, *word.buffer) : "", word.value);
  }
  for (const std::vector<TensorRef>* tensors : {&launch.operands, &launch.results}) {
    for (const TensorRef& tensor : *tensors) {
      text += fmt::format("{}{}{}{};", address_of(program, tensor.buffer), tensor.offset,
                          to_string(tensor.type), to_string(tensor.type.strides));
    }
  }
  return text;
}

}  // namespace

std::string fingerprint(const Program& program) {
  std::string hash = std::to_string(program.peak_bytes);
  for (const Launch& launch : program.launches) {
    hash = hash_of({hash, launch.kernel.source, describe(program, launch)});
  }
  return hash;
}

}  // namespace fusescope
