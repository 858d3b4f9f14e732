#include "engine/memory/occupancy.h"

#include <algorithm>

namespace fusescope {

void Occupancy::add(Ranges& ranges, Range range) {
  const auto first = std::ranges::lower_bound(ranges, range.begin, {}, &Range::end);
  const auto after = std::ranges::upper_bound(ranges, range.end, {}, &Range::begin);
  if (first == after) {
    ranges.insert(first, range);
    return;
  }
  *first = {std::min(range.begin, first->begin), std::max(range.end, (after - 1)->end)};
  ranges.erase(first + 1, after);
}

std::vector<int> Occupancy::pieces_of(LaunchSpan span) const {
  std::vector<int> pieces;
  for (int low = leaves_ + span.first, high = leaves_ + span.last + 1; low < high; low /= 2, high /= 2) {
    if (low % 2 == 1) pieces.push_back(low++);
    if (high % 2 == 1) pieces.push_back(--high);
  }
  return pieces;
}

void Occupancy::take(LaunchSpan span, std::int64_t offset, std::int64_t bytes) {
  const Range range{offset, offset + bytes};
  for (const int node : pieces_of(span)) add(nodes_[node].throughout, range);
  for (int node = leaves_ + span.first; node > 0; node /= 2) add(nodes_[node].starting, range);
}

// Another span meets this one if it holds this one's first launch, or starts within it.
std::int64_t Occupancy::find_room(LaunchSpan span, std::int64_t bytes) const {
  std::vector<const Ranges*> taken;
  for (int node = leaves_ + span.first; node > 0; node /= 2) taken.push_back(&nodes_[node].throughout);
  for (const int node : pieces_of(span)) taken.push_back(&nodes_[node].starting);
  std::erase_if(taken, [](const Ranges* ranges) { return ranges->empty(); });

  std::int64_t offset = 0;
  for (std::int64_t tried = -1; tried != offset;) {
    tried = offset;
    for (const Ranges* ranges : taken) {
      auto next = std::ranges::upper_bound(*ranges, offset, {}, &Range::end);
      for (; next != ranges->end() && next->begin < offset + bytes; ++next) offset = next->end;
    }
  }
  return offset;
}

}  // namespace fusescope
