#include "engine/lower/demand.h"

#include <algorithm>
#include <ranges>

namespace fusescope {
namespace {

constexpr int kCheapInstructions = 2;

bool is_where(const Value& value) { return value.kind == ValueKind::Apply && value.op == Pointwise::Where; }

IdVector<ValueId, bool> known_before_loads(const Body& body,
                                           const std::function<bool(const Value&)>& is_available) {
  IdVector<ValueId, bool> known(body.values.size(), false);
  for (const ValueId id : body.values.ids()) {
    const Value& value = body.values[id];
    if (value.phase > 0 || value.after_columns || value.shared) continue;
    const bool is_cheap = value.kind == ValueKind::Position ||
                          (value.kind == ValueKind::Apply && info_of(value.op).cost <= kCheapInstructions);
    const auto is_known = [&](ValueId other) { return known[other]; };
    known[id] = is_available(value) || (is_cheap && std::ranges::all_of(value.arguments, is_known) &&
                                        std::ranges::all_of(value.subscripts, is_known));
  }
  return known;
}

}  // namespace

std::map<ValueId, Demand> discardable_loads(const Body& body,
                                            const std::function<bool(const Value&)>& is_available) {
  if (std::ranges::none_of(body.values, is_where)) return {};
  const IdVector<ValueId, bool> known = known_before_loads(body, is_available);
  std::map<ValueId, Demand> demands;
  const auto need = [&](ValueId id, const Demand& where) {
    Demand& common = demands.try_emplace(id, where).first->second;
    std::erase_if(common, [&](const auto& condition) { return !where.contains(condition); });
  };
  for (const StoreOp& store : body.stores) {
    for (const ValueId id : operands_of(store)) need(id, {});
  }

  const std::vector<ValueId> live = live_values(body);
  for (const ValueId id : std::views::reverse(live)) {
    const Value& value = body.values[id];
    // A reduction takes every point, and an index that was never loaded could fail its bounds check.
    const bool needs_all = value.kind == ValueKind::Reduce || value.kind == ValueKind::Subscript;
    for (std::size_t i = 0; i < value.arguments.size(); ++i) {
      Demand demand = needs_all ? Demand{} : demands.at(id);
      if (i > 0 && is_where(value) && known[value.arguments[0]]) demand.emplace(value.arguments[0], i == 1);
      need(value.arguments[i], demand);
    }
    for (const ValueId subscript : value.subscripts) need(subscript, {});
  }
  std::erase_if(demands, [&](const auto& entry) {
    const Value& value = body.values[entry.first];
    return entry.second.empty() || !is_direct_load(value) || is_available(value);
  });
  return demands;
}

}  // namespace fusescope
