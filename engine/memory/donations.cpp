#include "engine/memory/donations.h"

#include <algorithm>
#include <bit>

#include "engine/program.h"
#include "engine/support/numbers.h"

namespace fusescope {

Donations::Donations(std::vector<Donation> donations, int launches)
    : leaves_(std::bit_ceil(donations.size())), bounds_(2 * leaves_) {
  std::ranges::stable_sort(donations, {}, &Donation::bytes);
  for (const Donation& donation : donations) {
    bounds_[leaves_ + storages_.size()] = {{donation.last + 1, launches - 1}, donation.bytes};
    storages_.push_back({donation.input});
  }
  for (std::size_t node = leaves_ - 1; node > 0; --node) join_bounds(node);
}

void Donations::join_bounds(std::size_t node) {
  const Bound& a = bounds_[2 * node];
  const Bound& b = bounds_[2 * node + 1];
  if (a.bytes < 0 || b.bytes < 0) {
    bounds_[node] = a.bytes < 0 ? b : a;
    return;
  }
  bounds_[node] = {{std::min(a.span.first, b.span.first), std::max(a.span.last, b.span.last)}, b.bytes};
}

std::optional<Address> Donations::take_in(Storage& storage, Bound& bound, LaunchSpan span,
                                          std::int64_t bytes) {
  std::int64_t offset = 0;
  for (const Tenant& other : storage.tenants) {
    if (other.span.last < span.first || other.span.first > span.last) continue;
    if (offset + bytes <= other.offset) break;
    offset = std::max(offset, other.end);
    if (offset + bytes > bound.bytes) return std::nullopt;
  }
  const Tenant tenant{span, offset, round_up(offset + bytes, kBufferAlignment)};
  storage.tenants.insert(std::ranges::upper_bound(storage.tenants, offset, {}, &Tenant::offset), tenant);
  if (offset == 0 && tenant.end >= bound.bytes) {
    if (span.first == bound.span.first) bound.span.first = span.last + 1;
    if (span.last == bound.span.last) bound.span.last = span.first - 1;
    if (bound.span.first > bound.span.last) bound = {};
  }
  return Address{storage.input, offset};
}

std::optional<Address> Donations::take_under(std::size_t node, LaunchSpan span, std::int64_t bytes) {
  Bound& bound = bounds_[node];
  if (bytes > bound.bytes || span.first < bound.span.first || span.last > bound.span.last)
    return std::nullopt;
  if (node >= leaves_) return take_in(storages_[node - leaves_], bound, span, bytes);
  std::optional<Address> found = take_under(2 * node, span, bytes);
  if (!found) found = take_under(2 * node + 1, span, bytes);
  if (found) join_bounds(node);
  return found;
}

}  // namespace fusescope
