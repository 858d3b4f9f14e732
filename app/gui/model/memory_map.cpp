#include "app/gui/model/memory_map.h"

#include <algorithm>
#include <map>
#include <utility>

namespace fusescope::gui {
namespace {

constexpr float kInset = 0.08F;

void add_storage(const Program& program, std::optional<BufferId> input, std::vector<BufferId> ids,
                 const IdVector<BufferId, std::optional<int>>& overwritten, MemoryMap& map) {
  std::map<std::int64_t, int> band_at;
  for (const BufferId id : ids) {
    band_at[program.buffers[id].offset];
    band_at[program.buffers[id].offset + program.buffers[id].bytes];
  }
  const int first_band = static_cast<int>(map.bands.size());
  std::optional<std::int64_t> previous;
  for (auto& [address, band] : band_at) {
    if (previous) map.bands.push_back(address - *previous);
    previous = address;
    band = static_cast<int>(map.bands.size());
  }
  map.storages.push_back({input, input ? program.buffers[*input].bytes : program.arena_bytes, first_band,
                          static_cast<int>(map.bands.size())});

  std::ranges::stable_sort(ids, {}, [&](BufferId id) { return program.buffers[id].first; });
  std::vector<std::optional<int>> holders(map.bands.size() - first_band);
  for (const BufferId id : ids) {
    const Buffer& buffer = program.buffers[id];
    const int index = static_cast<int>(map.blocks.size());
    MemoryMap::Block block{.buffer = id,
                           .start = static_cast<float>(buffer.first) + (buffer.inplace_of ? 0.5F : kInset),
                           .end = overwritten[id] ? static_cast<float>(*overwritten[id]) + 0.5F
                                                  : static_cast<float>(buffer.last) + 1 - kInset,
                           .first_band = band_at[buffer.offset],
                           .end_band = band_at[buffer.offset + buffer.bytes],
                           .chain = index};
    if (buffer.role == BufferRole::Input) block.start = 0;
    for (int band = block.first_band; band < block.end_band; ++band) {
      const std::optional<int> holder = std::exchange(holders[band - first_band], index);
      if (holder && (!block.reuses || map.blocks[*holder].end > map.blocks[*block.reuses].end))
        block.reuses = holder;
    }
    if (buffer.inplace_of && block.reuses) block.chain = map.blocks[*block.reuses].chain;
    map.blocks.push_back(block);
  }
}

}  // namespace

MemoryMap map_memory(const Program& program, bool all_inputs) {
  std::map<std::optional<BufferId>, std::vector<BufferId>> by_storage;
  IdVector<BufferId, std::optional<int>> overwritten(program.buffers.size());  // by which launch
  for (const BufferId id : program.buffers.ids()) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.bytes > 0) by_storage[buffer.storage].push_back(id);
    if (buffer.inplace_of) overwritten[*buffer.inplace_of] = buffer.first;
  }
  std::vector<std::optional<BufferId>> shown;
  for (const auto& [input, ids] : by_storage)
    if (!input || all_inputs || ids.size() > 1 || program.buffers[*input].donated) shown.push_back(input);
  std::ranges::stable_sort(
      shown, {}, [&](std::optional<BufferId> input) { return input ? program.buffers[*input].last : -1; });

  MemoryMap map;
  for (const std::optional<BufferId> input : shown)
    add_storage(program, input, by_storage[input], overwritten, map);
  return map;
}

}  // namespace fusescope::gui
