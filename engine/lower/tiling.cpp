#include "engine/lower/tiling.h"

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/lower/lanes.h"

namespace fusescope {
namespace {

// With fewer rows or columns than this, a warp's accesses fall into a few cache lines either way.
constexpr std::int64_t kLeastSide = 8;
constexpr int kUsualVectorWidth = 8;
constexpr std::int64_t kLeastForRows = 1 << 16;  // elements; fewer take no longer than the launch
// One block goes through a row, so long rows fill the GPU only if there are many.
constexpr std::int64_t kLongRow = 8192;
constexpr std::int64_t kManyRows = 1024;

// The flat position of a point of the two loops.
Index position_in(const Body& tiled) {
  return Index::variable(Variable::Row, tiled.rows) * tiled.columns +
         Index::variable(Variable::Column, tiled.columns);
}

Body fill_in(Body tiled, const Body& flat) {
  const Index position = position_in(tiled);
  for (Value value : flat.values) {
    value.index = value.index.substitute(Variable::Column, position);
    for (Condition& condition : value.mask)
      condition.index = condition.index.substitute(Variable::Column, position);
    value.subscripts.clear();
    value.by_column = false;
    add_value(tiled, std::move(value));
  }
  tiled.stores = flat.stores;
  for (StoreOp& store : tiled.stores) store.address = store.address.substitute(Variable::Column, position);
  return tiled;
}

// Whether the second row's address is one more than the first's, in every column.
bool starts_down_rows(const Index& address) {
  return address.substitute(Variable::Row, 1) - address.substitute(Variable::Row, 0) == 1;
}

// Every way to cut the first result's axes into rows and columns, from the longest rows down.
std::vector<Body> cuts_of(const Graph& graph, const Body& flat) {
  const TensorType layout = stored_type(graph[flat.stores[0].slot.node]);
  std::vector<Body> cuts;
  Body cut;
  for (const int axis : axis_order(layout)) {
    cut.rows *= layout.shape[axis];
    cut.columns = flat.columns / cut.rows;
    if (std::min(cut.rows, cut.columns) >= kLeastSide) cuts.push_back(cut);
  }
  return cuts;
}

// The accesses that take an instruction for each lane.
int scattered_accesses(const Body& body) {
  const Lanes lanes(body, kUsualVectorWidth, body.by_rows);
  int count = 0;
  for (const ValueId id : live_values(body)) {
    const Value& value = body.values[id];
    count += static_cast<int>(value.kind == ValueKind::Load && !lanes.is_shifted(value) &&
                              lanes.stride_of(value.index, value.mask) == Stride::Scattered);
  }
  for (const StoreOp& store : body.stores)
    count += static_cast<int>(lanes.stride_of(store.address) == Stride::Scattered);
  return count;
}

std::optional<Body> in_tiles(const Graph& graph, const Body& body) {
  std::vector<Stream> streams = streams_of(graph, body);
  std::erase_if(streams, [](const Stream& stream) { return !is_strided(stream.address); });
  if (streams.empty()) return std::nullopt;
  for (Body& cut : cuts_of(graph, body)) {
    const auto is_transposed = [&](const Stream& stream) {
      return starts_down_rows(stream.address.substitute(Variable::Column, position_in(cut)));
    };
    if (std::ranges::any_of(streams, is_transposed)) return fill_in(std::move(cut), body);
  }
  return std::nullopt;
}

// Flat vectors straddle the ends of rows of odd length, where broadcasts and slices jump. A row kernel peels
// them.
std::optional<Body> in_rows(const Graph& graph, const Body& body) {
  if (body.columns < kLeastForRows) return std::nullopt;
  int least = scattered_accesses(body);
  if (least == 0) return std::nullopt;
  std::optional<Body> best;
  for (Body& cut : cuts_of(graph, body)) {
    if (cut.columns < kShortestRow || (cut.rows < kManyRows && cut.columns > kLongRow)) continue;
    cut.by_rows = true;
    Body rows = fill_in(std::move(cut), body);
    if (const int count = scattered_accesses(rows); count < least)
      std::tie(least, best) = std::pair(count, std::move(rows));
  }
  return best;
}

}  // namespace

Body choose_pointwise_loops(const Graph& graph, Body body) {
  if (auto tiled = in_tiles(graph, body)) return *std::move(tiled);
  return in_rows(graph, body).value_or(std::move(body));
}

bool is_strided(const Index& address) {
  return (address.substitute(Variable::Column, 1) - address.substitute(Variable::Column, 0)).min() > 1;
}

bool runs_down_rows(const Body& body, const Index& address, int width) {
  const Index lane = Index::variable(Variable::Lane, width);
  const Index first =
      address.substitute(Variable::Row, Index::variable(Variable::Vector, body.rows / width) * width + lane) -
      lane;
  return width > 1 && !first.depends_on(Variable::Lane) && first % width == 0;
}

}  // namespace fusescope
