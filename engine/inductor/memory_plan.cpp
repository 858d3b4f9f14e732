#include "engine/inductor/memory_plan.h"

#include <algorithm>
#include <functional>

namespace fusescope::inductor {

const Tenant& Block::tenant_at(int step) const {
  const auto later = std::ranges::upper_bound(tenants, step, {}, &Tenant::first);
  return later == tenants.begin() ? *later : *std::prev(later);
}

std::vector<const Block*> blocks_at(const MemoryPlan& plan, int step) {
  std::vector<const Block*> held;
  for (const Block& block : plan.blocks) {
    if (block.first <= step && step <= block.last) held.push_back(&block);
  }
  std::ranges::stable_sort(held, std::greater(), &Block::bytes);
  return held;
}

}  // namespace fusescope::inductor
