#include "engine/memory/arena.h"

#include <algorithm>
#include <numeric>

#include "engine/memory/donations.h"
#include "engine/memory/occupancy.h"
#include "engine/memory/totals.h"
#include "engine/support/numbers.h"

namespace fusescope {
namespace {

/// Buffers that overwrite one another, and so need one place for all of their lifetimes.
struct Chain {
  std::vector<BufferId> members;
  std::int64_t bytes = 0;
  LaunchSpan span;
};

std::vector<Chain> find_chains(const Decisions& decisions, const IdVector<BufferId, Buffer>& buffers) {
  std::vector<Chain> chains;
  IdVector<BufferId, std::size_t> chain_of(buffers.size());
  for (const BufferId id : buffers.ids()) {
    const Buffer& buffer = buffers[id];
    chain_of[id] = buffer.inplace_of ? chain_of[*buffer.inplace_of] : chains.size();
    if (!buffer.inplace_of) chains.push_back({.bytes = buffer.bytes, .span = {buffer.first, buffer.first}});
    Chain& chain = chains[chain_of[id]];
    chain.members.push_back(id);
    chain.span.last = std::max(chain.span.last, buffer.last);
    const bool wants_fresh_bytes =
        buffer.role == BufferRole::Inspected || decisions.is(buffer.node, Knob::Reuse, Word::Off);
    if (wants_fresh_bytes) chain.span.first = 0;
  }
  return chains;
}

void settle(const Chain& chain, const Address& address, IdVector<BufferId, Buffer>& buffers) {
  for (const BufferId member : chain.members) {
    buffers[member].storage = address.storage;
    buffers[member].offset = address.offset;
  }
}

IdVector<BufferId, Buffer> with_overwrites(IdVector<BufferId, Buffer> buffers, const Overwrites& overwrites) {
  for (const BufferId id : buffers.ids()) {
    const std::optional<BufferId> target = buffers[id].inplace_of = overwrites.target_of[id];
    // An input that is not donated would otherwise last to the end.
    if (target && buffers[*target].role == BufferRole::Input && !buffers[*target].donated)
      buffers[*target].last = buffers[id].first;
  }
  return buffers;
}

/// Where each chain lies.
struct Packing {
  std::vector<Address> addresses;
  std::int64_t arena_bytes = 0;
};

/// Packs chains in a given order, each at the first place that has room.
class Packer {
 public:
  Packer(const std::vector<Chain>& chains, const std::vector<Donation>& donated, int launches)
      : chains_(chains), donated_(donated), launches_(launches) {}

  // The largest go first. While the arena is well above the live bytes, a chain that ended above them moves
  // to the front, and the rest are packed around it.
  Packing best() const {
    constexpr std::size_t kMostRetries = 12;
    constexpr std::size_t kMostRepackedChains = 8192;  // so that a large graph is planned as quickly
    std::vector<std::size_t> order(chains_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater<>(),
                             [&](std::size_t chain) { return chains_[chain].bytes; });
    Packing latest = pack(order);
    Packing least = latest;
    const std::int64_t live = most_live_bytes();
    const std::int64_t enough = live + std::max<std::int64_t>(live / 64, 1 << 20);
    const auto sticks_out = [&](std::size_t chain) {
      const Address& address = latest.addresses[chain];
      return !address.storage && address.offset + chains_[chain].bytes > enough;
    };
    const std::size_t retries = std::min(kMostRetries, kMostRepackedChains / (chains_.size() + 1));
    for (auto moved = order.begin(); moved != order.begin() + std::min(retries, order.size()); ++moved) {
      const auto next = std::find_if(moved, order.end(), sticks_out);
      if (next == order.end() || least.arena_bytes <= enough) break;
      std::rotate(order.begin(), next, next + 1);
      latest = pack(order);
      if (latest.arena_bytes < least.arena_bytes) least = latest;
    }
    return least;
  }

 private:
  Packing pack(const std::vector<std::size_t>& order) const {
    Packing packing{std::vector<Address>(chains_.size())};
    Donations donations(donated_, launches_);
    Occupancy arena(launches_);
    for (const std::size_t index : order) {
      const Chain& chain = chains_[index];
      if (const std::optional<Address> address = donations.take(chain.span, chain.bytes)) {
        packing.addresses[index] = *address;
        continue;
      }
      const std::int64_t offset = packing.addresses[index].offset = arena.find_room(chain.span, chain.bytes);
      arena.take(chain.span, offset, round_up(chain.bytes, kBufferAlignment));
      packing.arena_bytes = std::max(packing.arena_bytes, offset + chain.bytes);
    }
    return packing;
  }

  // Less the donated inputs that are dead by then. No arena is smaller.
  std::int64_t most_live_bytes() const {
    std::vector<std::int64_t> live(launches_ + 1);
    for (const Chain& chain : chains_) {
      live[chain.span.first] += chain.bytes;
      live[chain.span.last + 1] -= chain.bytes;
    }
    for (const Donation& donation : donated_) live[donation.last + 1] -= donation.bytes;
    std::partial_sum(live.begin(), live.end(), live.begin());
    return std::max<std::int64_t>(std::ranges::max(live), 0);
  }

  const std::vector<Chain>& chains_;
  const std::vector<Donation>& donated_;
  int launches_;
};

}  // namespace

Arena place_buffers(const Graph& graph, const Decisions& decisions, const Lifetimes& lifetimes,
                    const Overwrites& overwrites) {
  check_total_bytes(graph, lifetimes.buffers);
  IdVector<BufferId, Buffer> buffers = with_overwrites(lifetimes.buffers, overwrites);
  std::vector<Donation> donated;
  std::vector<Chain> unplaced;
  int launches = 0;
  for (Chain& chain : find_chains(decisions, buffers)) {
    launches = std::max(launches, chain.span.last + 1);
    const BufferId head = chain.members[0];
    if (buffers[head].role == BufferRole::Input) {
      settle(chain, {head}, buffers);
      if (buffers[head].donated) donated.push_back({head, chain.bytes, chain.span.last});
    } else if (chain.bytes > 0) {
      unplaced.push_back(std::move(chain));
    }
  }

  const Packing packing = Packer(unplaced, donated, launches).best();
  for (std::size_t i = 0; i < unplaced.size(); ++i) settle(unplaced[i], packing.addresses[i], buffers);
  return {std::move(buffers), packing.arena_bytes};
}

}  // namespace fusescope
