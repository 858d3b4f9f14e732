#include "engine/memory/arena.h"

#include <limits>

#include "engine/support/numbers.h"

namespace fusescope {
namespace {

/// Buffers that overwrite one another, and so need one place for all of their lifetimes.
struct Chain {
  std::vector<BufferId> members;
  std::int64_t bytes = 0;
  int first = 0;
  int last = 0;
  std::int64_t offset = 0;
};

struct Storage {
  std::optional<BufferId> input;
  std::int64_t capacity = 0;
  std::vector<const Chain*> occupants;  // by offset

  // The lowest offset at which `chain` meets no occupant.
  std::optional<std::int64_t> find_room(const Chain& chain) const {
    std::int64_t offset = 0;
    for (const Chain* other : occupants) {
      if (other->last < chain.first || other->first > chain.last) continue;
      if (offset + chain.bytes <= other->offset) break;
      offset = std::max(offset, round_up(other->offset + other->bytes, kBufferAlignment));
    }
    return offset + chain.bytes <= capacity ? std::optional(offset) : std::nullopt;
  }

  void take(const Chain& chain, IdVector<BufferId, Buffer>& buffers) {
    occupants.insert(std::ranges::upper_bound(occupants, chain.offset, {}, &Chain::offset), &chain);
    for (const BufferId member : chain.members) {
      buffers[member].storage = input;
      buffers[member].offset = chain.offset;
    }
  }
};

std::vector<Chain> find_chains(const IdVector<BufferId, Buffer>& buffers) {
  std::vector<Chain> chains;
  IdVector<BufferId, std::size_t> chain_of(buffers.size());
  for (const BufferId id : buffers.ids()) {
    const Buffer& buffer = buffers[id];
    chain_of[id] = buffer.inplace_of ? chain_of[*buffer.inplace_of] : chains.size();
    if (!buffer.inplace_of) chains.push_back({.bytes = buffer.bytes, .first = buffer.first});
    Chain& chain = chains[chain_of[id]];
    chain.members.push_back(id);
    chain.last = std::max(chain.last, buffer.last);
  }
  return chains;
}

}  // namespace

std::int64_t place_buffers(const Decisions& decisions, IdVector<BufferId, Buffer>& buffers) {
  std::vector<Chain> chains = find_chains(buffers);
  std::vector<Storage> donated;
  std::vector<Chain*> unplaced;
  for (Chain& chain : chains) {
    const Buffer& head = buffers[chain.members[0]];
    if (head.role != BufferRole::Input) {
      unplaced.push_back(&chain);
      continue;
    }
    Storage storage{chain.members[0], chain.bytes};
    storage.take(chain, buffers);
    if (head.donated) donated.push_back(std::move(storage));
  }

  // The largest go first, each into the smallest donated storage that has room.
  std::ranges::stable_sort(donated, {}, &Storage::capacity);
  std::ranges::stable_sort(unplaced, std::greater<>(), &Chain::bytes);
  Storage arena{.capacity = std::numeric_limits<std::int64_t>::max()};
  std::int64_t arena_bytes = 0;
  for (Chain* chain : unplaced) {
    if (chain->bytes == 0) continue;
    const auto wants_fresh_bytes = [&](BufferId id) {
      return buffers[id].role == BufferRole::Inspected || decisions.is(buffers[id].node, Knob::Reuse, "off");
    };
    if (std::ranges::any_of(chain->members, wants_fresh_bytes)) chain->first = 0;
    const auto large_enough = std::ranges::lower_bound(donated, chain->bytes, {}, &Storage::capacity);
    const auto fits = std::find_if(large_enough, donated.end(),
                                   [&](const Storage& s) { return s.find_room(*chain).has_value(); });
    Storage& storage = fits != donated.end() ? *fits : arena;
    chain->offset = *storage.find_room(*chain);
    storage.take(*chain, buffers);
    if (!storage.input) arena_bytes = std::max(arena_bytes, chain->offset + chain->bytes);
  }
  return arena_bytes;
}

}  // namespace fusescope
