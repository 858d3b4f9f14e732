#include "engine/lower/body.h"

#include <algorithm>
#include <iterator>

namespace fusescope {
namespace {

constexpr auto kFirstSubscript = static_cast<std::uint32_t>(Variable::FirstSubscript);

void note_variables(const Index& index, Value& value) {
  for (const Variable variable : index.variables()) {
    value.by_row |= variable == Variable::Row;
    value.by_column |= variable == Variable::Column;
    if (variable >= Variable::FirstSubscript) value.subscripts.push_back(subscript_of(variable));
  }
}

void inherit(const Value& from, Value& value) {
  value.by_row |= from.by_row;
  value.by_column |= from.by_column;
  value.after_columns |= from.after_columns;
  value.phase = std::max(value.phase, from.phase);
}

bool has_reduction(const Body& body, bool down_columns) {
  return std::ranges::any_of(body.values, [&](const Value& value) {
    return value.kind == ValueKind::Reduce && value.down_columns == down_columns;
  });
}

}  // namespace

Variable variable_of(ValueId subscript) {
  return static_cast<Variable>(static_cast<std::uint32_t>(subscript) + kFirstSubscript);
}

ValueId subscript_of(Variable variable) {
  return static_cast<ValueId>(static_cast<std::uint32_t>(variable) - kFirstSubscript);
}

int element_bytes(const Value& value) {
  if (value.statistic == Statistic::None) return size_of(value.dtype);
  return value.statistic == Statistic::ExpSum ? 8 : 16;
}

std::vector<ValueId> operands_of(const StoreOp& store) {
  if (store.subscript) return {store.value, *store.subscript};
  return {store.value};
}

ValueId add_value(Body& body, Value value) {
  note_variables(value.index, value);
  for (const Condition& condition : value.mask) note_variables(condition.index, value);
  for (const ValueId id : value.arguments) inherit(body.values[id], value);
  for (const ValueId id : value.subscripts) inherit(body.values[id], value);
  if (value.kind == ValueKind::Reduce) {
    value.by_row = !value.down_columns;
    value.by_column = value.after_columns = value.down_columns;
    value.phase = value.down_columns && !body.column_passes ? 0 : value.phase + 1;
  }
  return body.values.add(std::move(value));
}

IdVector<ValueId, bool> needed_for(const Body& body, const std::vector<ValueId>& roots,
                                   const std::function<bool(ValueId)>& known) {
  IdVector<ValueId, bool> needed(body.values.size(), false);
  for (std::vector<ValueId> pending = roots; !pending.empty();) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (needed[id]) continue;
    needed[id] = true;
    if (known && known(id)) continue;
    const Value& value = body.values[id];
    pending.insert(pending.end(), value.arguments.begin(), value.arguments.end());
    pending.insert(pending.end(), value.subscripts.begin(), value.subscripts.end());
  }
  return needed;
}

std::vector<ValueId> live_values(const Body& body) {
  std::vector<ValueId> roots;
  for (const StoreOp& store : body.stores) std::ranges::copy(operands_of(store), std::back_inserter(roots));
  const IdVector<ValueId, bool> needed = needed_for(body, roots);
  std::vector<ValueId> live = body.values.ids();
  std::erase_if(live, [&](ValueId id) { return !needed[id]; });
  return live;
}

bool changes_parts(const Body& body) { return std::ranges::any_of(body.stores, &StoreOp::changes_part); }
bool reduces_rows(const Body& body) { return has_reduction(body, false); }
bool reduces_columns(const Body& body) { return has_reduction(body, true); }

int pass_count(const Body& body) {
  int passes = 1;
  for (const Value& value : body.values) {
    if (value.kind == ValueKind::Reduce) passes = std::max(passes, body.values[value.arguments[0]].phase + 1);
  }
  for (const StoreOp& store : body.stores) {
    if (store.level != Level::Full) continue;
    for (const ValueId id : operands_of(store)) passes = std::max(passes, body.values[id].phase + 1);
  }
  return passes;
}

bool can_split(const Body& body) {
  if (reduces_rows(body) && reduces_columns(body)) return true;
  return (reduces_rows(body) || reduces_columns(body)) && pass_count(body) == 1;
}

SplitBody split_body(const Body& body, std::int64_t split) {
  const bool down_columns = reduces_columns(body);
  const Level level = down_columns ? Level::Column : Level::Row;
  SplitBody halves{body, body};
  auto& [first, second] = halves;
  std::erase_if(first.stores, [&](const StoreOp& store) { return store.level == level; });
  std::erase_if(second.stores, [&](const StoreOp& store) { return store.level != level; });
  (down_columns ? second.rows : second.columns) = split;
  const Index address = Index::variable(Variable::Row, second.rows) * second.columns +
                        Index::variable(Variable::Column, second.columns);

  // Ids stay as they are, because index expressions name subscripts by id. A reduction's argument is the
  // conversion that lowering made for it alone, so the second half can turn that into a load.
  for (const ValueId id : body.values.ids()) {
    const Value& value = body.values[id];
    if (value.kind != ValueKind::Reduce) continue;
    if (value.down_columns != down_columns) {
      second.values[id] = Value{};
      continue;
    }
    const Slot partial{value.node, Part::Partial};
    first.stores.push_back({.slot = partial, .value = id, .level = level});
    second.values[value.arguments[0]] = {.kind = ValueKind::Load,
                                         .node = value.node,
                                         .dtype = value.dtype,
                                         .index = address,
                                         .slot = partial,
                                         .statistic = value.statistic,
                                         .rate = value.rate,
                                         .by_row = second.rows > 1,
                                         .by_column = second.columns > 1};
  }
  return halves;
}

bool needs_wide_index(const Body& body) {
  std::int64_t largest = std::max(body.rows, body.columns);
  for (const Value& value : body.values) {
    largest = std::max({largest, value.index.magnitude(), value.extent});
    for (const Condition& condition : value.mask) largest = std::max(largest, condition.index.magnitude());
  }
  for (const StoreOp& store : body.stores) largest = std::max(largest, store.address.magnitude());
  // The top bit is left free for the threads that overshoot the end of a loop.
  return largest >= std::int64_t{1} << 31;
}

}  // namespace fusescope
