#include "engine/lower/lanes.h"

#include <algorithm>

#include "engine/support/numbers.h"

namespace fusescope {
namespace {

// The start of the row, if `address` is that plus the column.
std::optional<Index> start_of_row(const Body& body, const Index& address) {
  Index start = address - Index::variable(Variable::Column, body.columns);
  const bool by_row_alone =
      std::ranges::all_of(start.variables(), [](Variable v) { return v == Variable::Row; });
  return by_row_alone && body.columns > 1 ? std::optional(start) : std::nullopt;
}

// Peeling aligns one tensor, and with it all that are laid out alike. A store comes first, as loads can be
// shifted.
std::optional<Index> misaligned_start(const Body& body, int width) {
  for (const StoreOp& store : body.stores) {
    const auto start = store.level == Level::Full ? start_of_row(body, store.address) : std::nullopt;
    if (start) return *start % width == 0 ? std::nullopt : start;
  }
  for (const Value& value : body.values) {
    if (!is_direct_load(value) || !value.mask.empty() || value.by_row != (body.rows > 1)) continue;
    if (auto start = start_of_row(body, value.index)) return *start % width == 0 ? std::nullopt : start;
  }
  return std::nullopt;
}

}  // namespace

Lanes::Lanes(const Body& body, int width, bool may_peel)
    : body_(body), width_(width), per_lane_(body.values.size(), false) {
  if (may_peel && body.columns >= std::int64_t{4} * width) row_start_ = misaligned_start(body, width);
  for (const ValueId id : body.values.ids()) {
    const Value& value = body.values[id];
    if (value.kind == ValueKind::Reduce) {
      per_lane_[id] = value.down_columns;
    } else if (value.by_column) {
      per_lane_[id] = stride_of(value.index, value.mask) != Stride::Uniform ||
                      std::ranges::any_of(value.arguments, [&](ValueId other) { return is_per_lane(other); });
    }
  }
}

std::int64_t Lanes::vectors_per_row() const {
  const std::int64_t most_peeled = row_start_ ? (*row_start_ % width_).max() : 0;
  return ceil_div(body_.columns + most_peeled, width_);
}

bool Lanes::has_per_lane_subscript(const Index& index) const {
  return std::ranges::any_of(index.variables(), [&](Variable variable) {
    return variable >= Variable::FirstSubscript && is_per_lane(subscript_of(variable));
  });
}

Index Lanes::by_lane(const Index& index) const {
  const Index vector = Index::variable(Variable::Vector, vectors_per_row());
  return index.substitute(Variable::Column, vector * width_ + Index::variable(Variable::Lane, width_));
}

Index Lanes::with_lane_apart(const Index& index) const {
  if (ragged() || width_ == 1) return index;
  const Index split = by_lane(index);
  const auto uses = [](const Index& of, Variable variable) {
    return std::ranges::count(of.variables(), variable);
  };
  const bool is_divided = index.term_count() > std::ssize(index.variables());
  const bool gains = uses(split, Variable::Lane) < uses(index, Variable::Column) ||
                     !(split - split.substitute(Variable::Lane, 0)).depends_on(Variable::Vector);
  return is_divided && gains ? split : index;
}

bool Lanes::is_uniform(const Condition& condition) const {
  const Stride stride = stride_of(condition.index);
  if (stride == Stride::Uniform) return true;
  const bool high_aligned = condition.high % width_ == 0 || condition.high > condition.index.max();
  return stride == Stride::Contiguous && !row_start_ && condition.low % width_ == 0 && high_aligned;
}

Stride Lanes::stride_of(const Index& address, const Mask& mask) const {
  if (has_per_lane_subscript(address)) return Stride::Scattered;
  if (!std::ranges::all_of(mask, [&](const Condition& c) { return is_uniform(c); })) return Stride::Scattered;
  if (!address.depends_on(Variable::Column)) return Stride::Uniform;
  if (width_ == 1) return Stride::Contiguous;
  if (row_start_) {
    const std::optional<Index> start = start_of_row(body_, address);
    return start && (*start - *row_start_) % width_ == 0 ? Stride::Contiguous : Stride::Scattered;
  }
  const Index split = by_lane(address);
  if (!split.depends_on(Variable::Lane)) return Stride::Uniform;
  const Index first = split - Index::variable(Variable::Lane, width_);
  return !first.depends_on(Variable::Lane) && first % width_ == 0 ? Stride::Contiguous : Stride::Scattered;
}

bool Lanes::is_shifted(const Value& load) const {
  return is_direct_load(load) && load.mask.empty() && width_ >= 4 && size_of(load.dtype) <= 4 &&
         load.statistic == Statistic::None && start_of_row(body_, load.index) &&
         stride_of(load.index) == Stride::Scattered;
}

bool is_stream(const Graph& graph, const Body& body, const Value& load) {
  return load.kind == ValueKind::Load && load.by_column &&
         (load.slot.part == Part::Partial ||
          2 * element_count(graph[load.slot.node].type) >= body.rows * body.columns);
}

std::vector<Stream> streams_of(const Graph& graph, const Body& body) {
  std::vector<Stream> streams;
  for (const ValueId id : live_values(body)) {
    const Value& value = body.values[id];
    if (is_stream(graph, body, value)) streams.push_back({value.index, value.mask, value.dtype, true});
  }
  for (const StoreOp& store : body.stores) {
    if (store.level == Level::Full) streams.push_back({store.address, {}, graph[store.slot.node].type.dtype});
  }
  return streams;
}

}  // namespace fusescope
