#include "engine/codegen/passes.h"

#include <algorithm>

#include "engine/schedule/shared_memory.h"

namespace fusescope {
namespace {

constexpr int kWorthKeeping = 4;  // instructions

class PassPlanner {
 public:
  PassPlanner(const Body& body, const LaunchShape& shape, const Lanes& lanes)
      : body_(body), shape_(shape), lanes_(lanes) {}

  Passes run() && {
    std::vector<Pass>& passes = result_.passes;
    passes.resize(pass_count(body_));
    for (const ValueId id : live_values(body_)) {
      const Value& value = body_.values[id];
      if (value.kind != ValueKind::Reduce) continue;
      (value.phase == 0 ? passes.back() : passes[value.phase - 1]).reductions.push_back(id);
    }
    for (const StoreOp& store : body_.stores) {
      if (store.level == Level::Full) passes.back().stores.push_back(store);
      if (store.level == Level::Column && store.slot.part != Part::Partial)
        result_.epilogue.stores.push_back(store);
    }
    for (Pass& pass : passes) fill(pass, shape_.persistent ? passes[0].loads : pass.loads);
    done_.clear();
    fill(result_.epilogue, result_.epilogue.loads);
    return std::move(result_);
  }

 private:
  static bool only_converts(const Value& value) {
    return value.kind == ValueKind::Apply && (value.op == Pointwise::Copy || value.op == Pointwise::Cast);
  }

  bool is_looked_up(ValueId id) const {
    const Value& value = body_.values[id];
    if (only_converts(value)) return is_looked_up(value.arguments[0]);
    return value.kind == ValueKind::Load && value.by_column && !is_direct_load(value);
  }

  /// To compute it again would take a function, a lookup, or every part of a cat.
  bool is_costly(const Value& value) const {
    if (value.kind != ValueKind::Apply) return value.kind == ValueKind::Select;
    const auto looked_up = [&](ValueId argument) { return is_looked_up(argument); };
    return info_of(value.op).cost >= kWorthKeeping ||
           (!only_converts(value) && std::ranges::any_of(value.arguments, looked_up));
  }

  bool is_available(ValueId id) const {
    const Value& value = body_.values[id];
    if (value.kind == ValueKind::Reduce || is_invariant(value, shape_.family)) return true;
    if (!done_.contains(id)) return false;

    if (value.shared) return shape_.persistent || shape_.family != Family::Column;
    return shape_.persistent && (is_direct_load(value) || (is_costly(value) && lanes_.is_per_lane(id)));
  }

  void fill(Pass& pass, std::vector<ValueId>& loads) {
    std::vector<ValueId> roots;
    roots.reserve(pass.reductions.size() + pass.stores.size());
    for (const ValueId id : pass.reductions) roots.push_back(body_.values[id].arguments[0]);
    for (const StoreOp& store : pass.stores) {
      for (const ValueId id : operands_of(store)) roots.push_back(id);
    }
    const IdVector<ValueId, bool> needed =
        needed_for(body_, roots, [&](ValueId id) { return is_available(id); });
    for (const ValueId id : body_.values.ids()) {
      if (!needed[id]) continue;
      const Value& value = body_.values[id];
      if (is_available(id)) {
        if (done_.contains(id) && value.kind != ValueKind::Load && !value.shared) result_.kept.insert(id);
        continue;
      }
      done_.insert(id);
      (is_direct_load(value) ? loads : pass.values).push_back(id);
    }
  }

  const Body& body_;
  const LaunchShape& shape_;
  const Lanes& lanes_;
  std::set<ValueId> done_;
  Passes result_;
};

}  // namespace

Passes plan_passes(const Body& body, const LaunchShape& shape, const Lanes& lanes) {
  return PassPlanner(body, shape, lanes).run();
}

}  // namespace fusescope
