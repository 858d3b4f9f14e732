#include "profiler/check/poison.h"

#include <algorithm>

namespace fusescope {

Poisoner::Poisoner(Device& device, const Program& program, const LoadedProgram& loaded)
    : device_(device), program_(program), loaded_(loaded) {
  for (const BufferId id : program.buffers.ids()) {
    const Buffer& buffer = program.buffers[id];
    needed_until_.add(buffer.last);
    if (buffer.role == BufferRole::Input) {
      live_[id].push_back(id);
    } else if (!buffer.storage) {
      poison(id);
    }
  }
  for (const Launch& launch : program.launches) {
    if (!launch.joins_before) continue;
    for (const BufferId id : launch.arguments)
      needed_until_[id] = std::max(needed_until_[id], *launch.joins_before - 1);
  }
}

void Poisoner::before(int launch) {
  for (const BufferId id : program_.launches[launch].writes) {
    const Buffer& buffer = program_.buffers[id];
    std::vector<BufferId>& neighbours = live_[buffer.storage];
    std::erase_if(neighbours, [&](BufferId other) { return needed_until_[other] < launch; });
    const bool shared = std::ranges::any_of(neighbours, [&](BufferId other_id) {
      const Buffer& other = program_.buffers[other_id];
      return other.offset < buffer.offset + buffer.bytes && buffer.offset < other.offset + other.bytes;
    });
    // The gaps of a strided input are not the launch's to write.
    if (!shared && !buffer.inplace_of && is_dense(buffer.type)) poison(id);
    neighbours.push_back(id);
  }
}

void Poisoner::poison(BufferId id) {
  const Buffer& buffer = program_.buffers[id];
  // All ones is NaN in every float type, but a plausible integer.
  const std::byte pattern = is_float(buffer.type.dtype) ? std::byte{0xff} : std::byte{0xa5};
  if (buffer.bytes > 0) device_.fill(loaded_.address(id), pattern, buffer.bytes);
}

}  // namespace fusescope
