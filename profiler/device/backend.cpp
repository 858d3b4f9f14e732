#include "profiler/device/backend.h"

#include <algorithm>

namespace fusescope {
namespace {

std::size_t allocation_of(const Buffer& buffer) {
  return buffer.storage ? static_cast<std::size_t>(*buffer.storage) + 1 : 0;
}

}  // namespace

Storage::Storage(Backend& backend, std::span<const Program* const> programs) : sizes_(1) {
  for (const Program* program : programs) {
    sizes_[0] = std::max(sizes_[0], program->arena_bytes);
    for (const Buffer& buffer : program->buffers) {
      const std::size_t allocation = allocation_of(buffer);
      sizes_.resize(std::max(sizes_.size(), allocation + 1));
      sizes_[allocation] = std::max(sizes_[allocation], buffer.offset + buffer.bytes);
    }
  }
  for (const std::int64_t size : sizes_) allocations_.push_back(backend.allocate_guarded(size));
}

std::span<std::byte> Storage::around(const Buffer& buffer) const {
  const std::size_t allocation = allocation_of(buffer);
  return {allocations_[allocation].get(), static_cast<std::size_t>(sizes_[allocation])};
}

std::byte* PlacedProgram::address(BufferId buffer) const {
  const Buffer& placed = program_.buffers[buffer];
  return storage_.around(placed).data() + placed.offset;
}

std::byte* PlacedProgram::address(const TensorRef& tensor) const {
  return address(tensor.buffer) + tensor.offset * size_of(tensor.type.dtype);
}

std::vector<std::int64_t> PlacedProgram::table_of(const Kernel& kernel) const {
  std::vector<std::int64_t> words;
  words.reserve(kernel.table.size());
  for (const TableWord& word : kernel.table) {
    words.push_back(word.value + (word.buffer ? reinterpret_cast<std::int64_t>(address(*word.buffer)) : 0));
  }
  return words;
}

std::vector<void*> PlacedProgram::parameters_of(const Launch& launch, void* table) const {
  if (!launch.kernel.table.empty()) return {table};
  std::vector<void*> pointers;
  pointers.reserve(launch.arguments.size());
  for (const BufferId buffer : launch.arguments) pointers.push_back(address(buffer));
  return pointers;
}

bool launches_kernel(const Launch& launch) {
  return (launch.kind == LaunchKind::Generated || launch.kind == LaunchKind::Copy) && launch.kernel.grid > 0;
}

}  // namespace fusescope
