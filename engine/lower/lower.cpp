#include "engine/lower/lower.h"

#include <limits>
#include <utility>

#include "engine/graph/layout.h"
#include "engine/graph/partial_write.h"
#include "engine/lower/division.h"
#include "engine/lower/load_mask.h"
#include "engine/lower/placement.h"
#include "engine/lower/raw_bits.h"
#include "engine/lower/statistics.h"

namespace fusescope {
namespace {

// Views can ask for a node at ever more elements. Past this many values a kernel takes too long to compile.
constexpr std::size_t kMostValuesForEachEdge = 16;
constexpr std::size_t kSpareValues = 2048;
// Each op of a chain takes a level of the stack.
constexpr int kDeepestValue = 1024;
// Up to these lengths the terms of a reduction stay in registers, where a second pass costs less than a
// Statistic.
constexpr std::int64_t kLongestHeldRow = 8192;
constexpr std::int64_t kLongestHeldColumn = 1024;
// A column that is not needed again for a store gains less from being held.
constexpr std::int64_t kLongestReadColumn = 256;

/// Computes values on demand, from the stores back to the loads.
class Lowering {
 public:
  Lowering(const Graph& graph, const Region& region, const ValueChoices& choices, const Placement& placement)
      : graph_(graph), region_(region), choices_(choices), places_(placement.places) {
    body_.rows = placement.rows;
    body_.columns = placement.columns;
    body_.column_passes = !placement.reduces_rows;
    for (const NodeId node : region.nodes) most_values_ += kMostValuesForEachEdge * graph[node].inputs.size();
  }

  std::variant<Body, Refusal> run() && {
    // Even a reduction that no store needs shapes the kernel, since places were derived from it.
    for (const NodeId node : region_.nodes) {
      reader_ = node;
      if (is_reduction(graph_, node)) value_at(node, places_.at(node).at, {});
    }
    for (const NodeId node : region_.stored) {
      if (graph_[node].write_steps > 0) {
        store_part(partial_write(graph_, node));
      } else {
        store(node);
      }
    }
    if (refusal_) return *refusal_;
    use_quick_division(graph_, body_);
    return std::move(body_);
  }

 private:
  ValueId add(Value value) { return add_value(body_, std::move(value)); }
  ValueId literal(Scalar number, DType dtype) {
    return add({.dtype = compute_type(dtype), .literal = number});
  }

  ValueId apply(NodeId node, DType dtype, Pointwise op, std::vector<ValueId> arguments, bool rounds = false) {
    const DType operand_type = body_.values[arguments[0]].dtype;
    return add({.kind = ValueKind::Apply,
                .node = node,
                .dtype = dtype,
                .arguments = std::move(arguments),
                .op = op,
                .operand_type = operand_type,
                .rounds = rounds && is_narrow_float(dtype)});
  }

  ValueId refuse(Rule rule, std::vector<NodeId> culprits, std::string why) {
    if (!refusal_) refusal_ = Refusal{rule, std::move(culprits), std::move(why)};
    return literal(0.0, DType::F32);
  }

  ValueId too_large(NodeId node, std::string_view fact) {
    return refuse(Rule::TooLarge, {node}, fmt::format("'{}' {} in one kernel", graph_[node].name, fact));
  }

  bool is_eager(NodeId node) const { return choices_.rounds_eagerly && choices_.rounds_eagerly(node); }

  void store(NodeId node) {
    const Place& place = places_.at(node);
    reader_ = node;
    ValueId id = value_at(node, place.at, {});
    require_ready(node, id, place.level);
    // The store itself rounds.
    if (const Value& value = body_.values[id];
        value.kind == ValueKind::Apply && value.op == Pointwise::Cast && value.node == node &&
        is_narrow_float(value.dtype) && compute_type(value.operand_type) == DType::F32) {
      id = value.arguments[0];
    }
    const bool keeps_bits = place.level != Level::Column &&
                            body_.values[id].dtype == graph_[node].type.dtype &&
                            comes_from_bits(graph_, node);
    const std::optional<ValueId> bits = keeps_bits ? raw_bits(body_, id) : std::nullopt;
    body_.stores.push_back({{node},
                            bits.value_or(id),
                            address_of(place.at, stored_type(graph_[node])),
                            place.level,
                            bits.has_value()});
  }

  // The loops go through the new elements, and the views of the base lead each to its address.
  void store_part(const PartialWrite& write) {
    const Node& scatter = graph_[write.scatter];
    const Place& place = places_.at(scatter.inputs.back());
    if (contains(region_.nodes, write.base)) {
      refuse(Rule::Barrier, {write.base, write.result},
             fmt::format("'{}' changes a part of '{}', so all of that has to be in memory first",
                         graph_[write.result].name, graph_[write.base].name));
    } else if (place.level != Level::Full) {
      refuse(Rule::Shape, {write.result},
             fmt::format("the loops go through more elements than '{}' changes", graph_[write.result].name));
    }
    reader_ = write.result;
    StoreOp store{
        .slot = {write.result}, .value = value_at(scatter.inputs.back(), place.at, {}), .changes_part = true};
    Coordinates at = place.at;
    Index& position = at[scatter.axes[0]];
    if (scatter.op == Op::Scatter) {
      const std::int64_t extent = scatter.type.shape[scatter.axes[0]];
      store.subscript = subscript(write.scatter, value_at(scatter.inputs[1], place.at, {}), extent, {});
      position = Index::variable(variable_of(*store.subscript), extent);
      if (!scatter.replaces) store.combines = scatter.reduction;
    } else {
      position = position * scatter.step + scatter.start;
    }
    for (NodeId view = scatter.inputs[0]; view != write.base; view = graph_[view].inputs[0])
      at = view_source(graph_[view], graph_[graph_[view].inputs[0]].type.shape, at);
    store.address = address_of(at, stored_type(graph_[write.base]));
    for (const ValueId id : operands_of(store)) require_ready(write.result, id, Level::Full);
    if (body_.values[store.value].dtype == scatter.type.dtype && comes_from_bits(graph_, write.scatter)) {
      const std::optional<ValueId> bits = raw_bits(body_, store.value);
      store.value = bits.value_or(store.value);
      store.as_bits = bits.has_value();
    }
    body_.stores.push_back(std::move(store));
  }

  // In a mixed kernel, column results exist only after the last row, when row results are gone.
  void require_ready(NodeId reader, ValueId id, Level level) {
    if (body_.column_passes) return;
    const bool too_soon = level != Level::Column && body_.values[id].after_columns;
    const bool too_late = level == Level::Column && body_.values[id].phase > 0;
    if (!too_soon && !too_late) return;
    const IdVector<ValueId, bool> needed = needed_for(body_, {id});
    NodeId reduction{};
    for (const ValueId other : body_.values.ids()) {
      const Value& value = body_.values[other];
      if (needed[other] && value.kind == ValueKind::Reduce && value.down_columns == too_soon)
        reduction = value.node;
    }
    refuse(Rule::ReductionResult, {reduction, reader},
           fmt::format(
               fmt::runtime(too_soon
                                ? "'{}' needs '{}' in every row, but that is complete only after the last row"
                                : "'{}' is computed after the last row, when '{}' is no longer held"),
               graph_[reader].name, graph_[reduction].name));
  }

  ValueId value_at(NodeId id, Coordinates at, const Mask& mask) {
    for (; is_view(graph_[id].op); id = graph_[id].inputs[0]) {
      at = view_source(graph_[id], graph_[graph_[id].inputs[0]].type.shape, at);
      if (is_too_complex(at))
        return too_large(id, "would be read through too many reshapes and transpositions");
    }
    const Node& node = graph_[id];
    if (refusal_ || element_count(node.type) == 0) return literal(std::int64_t{0}, node.type.dtype);
    if (body_.values.size() > most_values_)
      return too_large(id, "would be computed at too many different elements");
    if (depth_ >= kDeepestValue)
      return too_large(id, fmt::format("would start a chain of over {} ops", kDeepestValue));
    if (node.write_steps > 0 && contains(region_.nodes, id)) {
      return refuse(
          Rule::Barrier, {id, reader_},
          fmt::format("'{}' reads '{}', whose kernel goes only through the elements that it changes",
                      graph_[reader_].name, node.name));
    }
    const Index address = address_of(at, stored_type(node));
    const bool whole = is_reduction(graph_, id) && contains(region_.nodes, id);
    auto found = known_.find({id, address, {}});
    if (found == known_.end() && !mask.empty()) found = known_.find({id, address, mask});
    if (found != known_.end()) return found->second;

    ValueId value{};
    if (contains(region_.nodes, id)) {
      const NodeId reader = std::exchange(reader_, id);
      ++depth_;
      value = whole ? reduce(id, address, reader) : compute(id, at, mask);
      --depth_;
      reader_ = reader;
      if (choices_.is_shared && choices_.is_shared(id)) {
        value = apply(id, node.type.dtype, Pointwise::Copy, {value});
        body_.values[value].shared = true;
      }
    } else {
      value = add({.kind = ValueKind::Load,
                   .node = id,
                   .dtype = node.type.dtype,
                   .index = address,
                   .mask = mask_for_load(stored_type(node), address, mask),
                   .slot = {id}});
    }
    known_.emplace(Key{id, address, whole ? Mask{} : mask}, value);
    return value;
  }

  ValueId compute(NodeId id, const Coordinates& at, const Mask& mask) {
    const Node& node = graph_[id];
    const DType dtype = node.type.dtype;
    switch (node.op) {
      case Op::Full: return apply(id, dtype, Pointwise::Copy, {literal(*node.literals[0], dtype)}, true);
      case Op::Iota: return iota(id, at[0]);
      case Op::Pointwise: return pointwise(id, at, mask);
      case Op::Update: return value_at(node.inputs[0], at, mask);
      case Op::Cat: return cat(id, at, mask);
      case Op::SliceScatter: return slice_scatter(id, at, mask);
      case Op::Gather: return gather(id, at, mask);
      case Op::Reduce:
        return apply(id, dtype, Pointwise::Copy, {literal(identity_of(node.reduction, dtype), dtype)});
      default: throw InternalError(fmt::format("'{}' cannot be part of a kernel", node.name));
    }
  }

  // Start and step are applied as numbers: they may be negative or huge, which an Index must not be.
  ValueId iota(NodeId id, const Index& index) {
    const Node& node = graph_[id];
    const DType dtype = node.type.dtype;
    const ValueId position = add({.kind = ValueKind::Position, .node = id, .dtype = dtype, .index = index});
    if (node.start == 0 && node.step == 1) return position;
    return apply(id, dtype, Pointwise::Fma,
                 {position, literal(node.step, dtype), literal(node.start, dtype)});
  }

  ValueId pointwise(NodeId id, const Coordinates& at, const Mask& mask) {
    const Node& node = graph_[id];
    std::vector<ValueId> arguments;
    auto input = node.inputs.begin();
    for (const std::optional<Scalar>& number : node.literals) {
      if (number) {
        const bool is_condition = node.pointwise == Pointwise::Where && arguments.empty();
        arguments.push_back(literal(*number, is_condition ? DType::Bool : node.operand_type));
      } else {
        arguments.push_back(value_at(*input, broadcast_source(at, graph_[*input].type.shape), mask));
        ++input;
      }
    }
    if (node.pointwise == Pointwise::BitCast) return bit_cast(id, arguments[0]);
    const bool rounds = node.pointwise == Pointwise::Cast || is_eager(id);
    const ValueId value = apply(id, node.type.dtype, node.pointwise, std::move(arguments), rounds);
    body_.values[value].operand_type = node.operand_type;
    return value;
  }

  ValueId bit_cast(NodeId id, ValueId operand) {
    const Node& node = graph_[id];
    const std::optional<ValueId> bits =
        body_.values[operand].dtype == node.operand_type ? raw_bits(body_, operand) : std::nullopt;
    const ValueId value = apply(id, node.type.dtype, Pointwise::BitCast, {bits.value_or(operand)});
    if (!bits) body_.values[value].operand_type = node.operand_type;
    return value;
  }

  // `inside` where all of `where` holds, and `outside` elsewhere. Loads happen only on the side that is
  // taken.
  ValueId select(NodeId id, Mask where, const Mask& mask, const std::function<ValueId(const Mask&)>& inside,
                 const std::function<ValueId()>& outside) {
    if (std::ranges::any_of(
            where, [](const Condition& c) { return c.index.max() < c.low || c.index.min() >= c.high; })) {
      return outside();
    }
    std::erase_if(where, [](const Condition& c) { return c.index.min() >= c.low && c.index.max() < c.high; });
    if (where.empty()) return inside(mask);
    Mask narrowed = mask;
    narrowed.insert(narrowed.end(), where.begin(), where.end());
    std::vector<ValueId> arguments{inside(narrowed), outside()};
    return add({.kind = ValueKind::Select,
                .node = id,
                .dtype = graph_[id].type.dtype,
                .arguments = std::move(arguments),
                .mask = std::move(where)});
  }

  ValueId cat(NodeId id, const Coordinates& at, const Mask& mask) {
    const Node& node = graph_[id];
    const int axis = node.axes[0];
    std::optional<ValueId> result;
    std::int64_t end = 0;
    for (const NodeId part : node.inputs) {
      if (element_count(graph_[part].type) == 0) continue;
      const std::int64_t begin = std::exchange(end, end + graph_[part].type.shape[axis]);
      if (at[axis].max() < begin || at[axis].min() >= end) continue;
      const auto from_part = [&](const Mask& narrowed) {
        Coordinates inner = at;
        inner[axis] = at[axis] - begin;
        return value_at(part, inner, narrowed);
      };
      const Condition inside{at[axis], begin, end};
      if (result) {
        result = select(id, {inside}, mask, from_part, [&] { return *result; });
      } else {
        Mask narrowed = mask;
        if (at[axis].max() >= end) narrowed.push_back(inside);
        result = from_part(narrowed);
      }
    }
    return result ? *result : literal(std::int64_t{0}, node.type.dtype);
  }

  ValueId slice_scatter(NodeId id, const Coordinates& at, const Mask& mask) {
    const Node& node = graph_[id];
    const auto from_base = [&] { return value_at(node.inputs[0], at, mask); };
    const int axis = node.axes[0];
    const std::int64_t length = graph_[node.inputs[1]].type.shape[axis];
    if (length == 0) return from_base();
    const Index offset = at[axis] - node.start;
    const auto from_part = [&](const Mask& narrowed) {
      Coordinates inner = at;
      inner[axis] = offset / node.step;
      return value_at(node.inputs[1], inner, narrowed);
    };
    const Mask where{{at[axis], node.start, node.start + (length - 1) * node.step + 1},
                     {offset % node.step, 0, 1}};
    return select(id, where, mask, from_part, from_base);
  }

  ValueId subscript(NodeId id, ValueId index, std::int64_t extent, const Mask& mask) {
    return add({.kind = ValueKind::Subscript,
                .node = id,
                .dtype = DType::I64,
                .arguments = {index},
                .mask = mask,
                .extent = extent});
  }

  ValueId gather(NodeId id, Coordinates at, const Mask& mask) {
    const Node& node = graph_[id];
    const std::int64_t extent = graph_[node.inputs[0]].type.shape[node.axes[0]];
    if (element_count(graph_[node.inputs[0]].type) == 0) return literal(std::int64_t{0}, node.type.dtype);
    const ValueId position = subscript(id, value_at(node.inputs[1], at, mask), extent, mask);
    at[node.axes[0]] = Index::variable(variable_of(position), extent);
    return value_at(node.inputs[0], at, mask);
  }

  std::int64_t longest_held_column() const {
    const auto is_full = [&](NodeId node) {
      return graph_[node].write_steps > 0 || places_.at(node).level == Level::Full;
    };
    return std::ranges::any_of(region_.stored, is_full) ? kLongestHeldColumn : kLongestReadColumn;
  }

  ValueId accumulate(NodeId id, ValueId term, bool down_columns) {
    const Node& node = graph_[id];
    const DType wide = compute_type(node.type.dtype);
    const Reduction reduction = node.reduction == Reduction::Mean ? Reduction::Sum : node.reduction;
    const bool is_long = down_columns ? body_.column_passes && body_.rows > longest_held_column()
                                      : body_.columns > kLongestHeldRow;
    if (is_long && reduction == Reduction::Sum && wide == DType::F32) {
      if (const auto sum = sum_in_earlier_pass(body_, id, term, down_columns)) return *sum;
    }
    require_ready(id, term, Level::Full);
    return add({.kind = ValueKind::Reduce,
                .node = id,
                .dtype = wide,
                .arguments = {apply(id, wide, Pointwise::Cast, {term})},
                .reduction = reduction,
                .down_columns = down_columns});
  }

  ValueId reduce(NodeId id, const Index& asked, NodeId reader) {
    const Node& node = graph_[id];
    const Place& place = places_.at(id);
    if (asked != address_of(place.at, stored_type(node))) {
      return refuse(Rule::ReductionResult, {id, reader},
                    fmt::format("'{}' reads results of '{}' that other threads compute", graph_[reader].name,
                                node.name));
    }
    const NodeId operand = node.inputs[0];
    const DType wide = compute_type(node.type.dtype);
    const ValueId result =
        accumulate(id, value_at(operand, places_.at(operand).at, {}), place.level == Level::Column);
    if (node.reduction == Reduction::Mean) {
      const std::int64_t length = element_count(graph_[operand].type) / element_count(node.type);
      return apply(id, node.type.dtype, Pointwise::Div, {result, literal(length, wide)}, is_eager(id));
    }
    return is_eager(id) ? apply(id, node.type.dtype, Pointwise::Copy, {result}, true) : result;
  }

  using Key = std::tuple<NodeId, Index, Mask>;

  const Graph& graph_;
  const Region& region_;
  const ValueChoices& choices_;
  const std::map<NodeId, Place>& places_;
  Body body_;
  std::map<Key, ValueId> known_;
  std::size_t most_values_ = kSpareValues;
  int depth_ = 0;
  NodeId reader_{};  // the node being computed, for refusals
  std::optional<Refusal> refusal_;
};

std::int64_t largest_integer(DType dtype) {
  const bool is_signed =
      dtype == DType::I8 || dtype == DType::I16 || dtype == DType::I32 || dtype == DType::I64;
  const int bits = dtype == DType::Bool ? 1 : 8 * size_of(dtype) - static_cast<int>(is_signed);
  return static_cast<std::int64_t>(~std::uint64_t{0} >> (64 - bits));
}

}  // namespace

std::variant<Body, Refusal> lower(const Graph& graph, const Region& region, const ValueChoices& choices) {
  Region looped = region;
  looped.stored.clear();
  for (const NodeId node : region.stored) {
    const bool is_part = graph[node].write_steps > 0;
    insert(looped.stored, is_part ? graph[partial_write(graph, node).scatter].inputs.back() : node);
  }
  const auto placed = place_region(graph, looped);
  if (const auto* refusal = std::get_if<Refusal>(&placed)) return *refusal;
  return Lowering(graph, region, choices, std::get<Placement>(placed)).run();
}

Body copy_body(const Graph& graph, Slot from, Slot to) {
  const TensorType layout = stored_type(graph[from.node]);
  Body body{.columns = element_count(layout)};
  Coordinates at(layout.shape.size());
  spread(Index::variable(Variable::Column, body.columns), layout.shape, axis_order(layout), at);
  const Index address = address_of(at, layout);
  const ValueId value = add_value(
      body,
      {.kind = ValueKind::Load, .node = from.node, .dtype = layout.dtype, .index = address, .slot = from});
  const std::optional<ValueId> bits = raw_bits(body, value);
  body.stores.push_back({to, bits.value_or(value), address, Level::Full, bits.has_value()});
  return body;
}

bool reads_what_others_change(const Graph& graph, const Body& body) {
  if (!changes_parts(body)) return false;
  const std::vector<ValueId> live = live_values(body);
  return std::ranges::any_of(body.stores, [&](const StoreOp& store) {
    if (!store.changes_part) return false;
    const Slot base{partial_write(graph, store.slot.node).base};
    return std::ranges::any_of(live, [&](ValueId id) {
      const Value& value = body.values[id];
      return value.kind == ValueKind::Load && value.slot == base &&
             (store.subscript || value.index != store.address);
    });
  });
}

Scalar identity_of(Reduction reduction, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (reduction) {
    case Reduction::Sum: return std::int64_t{0};
    case Reduction::Prod: return std::int64_t{1};
    case Reduction::Mean: return std::numeric_limits<double>::quiet_NaN();
    case Reduction::Min: return is_float(dtype) ? Scalar(kInfinity) : Scalar(largest_integer(dtype));
    case Reduction::Max: break;
  }
  if (is_float(dtype)) return -kInfinity;
  // In two's complement this is the most negative number, and 0 once it is narrowed to an unsigned type.
  return dtype == DType::Bool ? 0 : ~largest_integer(dtype);
}

}  // namespace fusescope
