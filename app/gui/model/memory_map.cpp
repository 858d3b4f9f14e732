#include "app/gui/model/memory_map.h"

#include <algorithm>
#include <map>

namespace fusescope::gui {
namespace {

constexpr float kInset = 0.08F;

void add_storage(const Program& program, std::optional<BufferId> input, std::vector<BufferId> ids,
                 const IdVector<BufferId, bool>& overwritten, MemoryMap& map) {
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
  std::vector<bool> used(map.bands.size() - first_band);
  for (const BufferId id : ids) {
    const Buffer& buffer = program.buffers[id];
    MemoryMap::Block block{.buffer = id,
                           .start = static_cast<float>(buffer.first) + (buffer.inplace_of ? 0.5F : kInset),
                           .end = static_cast<float>(buffer.last) + (overwritten[id] ? 0.5F : 1 - kInset),
                           .first_band = band_at[buffer.offset],
                           .end_band = band_at[buffer.offset + buffer.bytes]};
    if (buffer.role == BufferRole::Input) block.start = 0;
    for (int band = block.first_band; band < block.end_band; ++band) {
      block.reuses = block.reuses || used[band - first_band];
      used[band - first_band] = true;
    }
    map.blocks.push_back(block);
  }
}

std::vector<std::int64_t> live_bytes(const Program& program) {
  std::vector<std::int64_t> live(program.launches.size());
  for (const Buffer& buffer : program.buffers) {
    if (buffer.storage) continue;
    // While one buffer overwrites another, their bytes count once.
    const int first = buffer.first + (buffer.inplace_of ? 1 : 0);
    for (int launch = first; launch <= buffer.last && launch < std::ssize(live); ++launch)
      live[launch] += buffer.bytes;
  }
  return live;
}

}  // namespace

MemoryMap map_memory(const Program& program, bool all_inputs) {
  std::map<std::optional<BufferId>, std::vector<BufferId>> by_storage;
  IdVector<BufferId, bool> overwritten(program.buffers.size());
  for (const BufferId id : program.buffers.ids()) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.bytes > 0) by_storage[buffer.storage].push_back(id);
    if (buffer.inplace_of) overwritten[*buffer.inplace_of] = true;
  }
  MemoryMap map{.live_bytes = live_bytes(program)};
  for (const auto& [input, ids] : by_storage)
    if (!input || all_inputs || ids.size() > 1 || program.buffers[*input].donated)
      add_storage(program, input, ids, overwritten, map);
  return map;
}

}  // namespace fusescope::gui
