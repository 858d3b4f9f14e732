#include "engine/lower/tiling.h"

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/lower/lanes.h"

namespace fusescope {
namespace {

// With fewer rows or columns than this, a warp's accesses fall into a few cache lines either way.
constexpr std::int64_t kLeastSide = 8;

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

}  // namespace

Body tile_if_transposed(const Graph& graph, Body body) {
  std::vector<Stream> loads = streams_of(graph, body);
  std::erase_if(loads, [](const Stream& stream) {
    const Index step =
        stream.address.substitute(Variable::Column, 1) - stream.address.substitute(Variable::Column, 0);
    return !stream.is_load || step.min() <= 1;
  });
  if (loads.empty()) return body;
  const TensorType layout = stored_type(graph[body.stores[0].slot.node]);
  Body tiled;
  for (const int axis : axis_order(layout)) {
    tiled.rows *= layout.shape[axis];
    tiled.columns = body.columns / tiled.rows;
    if (std::min(tiled.rows, tiled.columns) < kLeastSide) continue;
    const auto is_transposed = [&](const Stream& stream) {
      return starts_down_rows(stream.address.substitute(Variable::Column, position_in(tiled)));
    };
    if (std::ranges::any_of(loads, is_transposed)) return fill_in(std::move(tiled), body);
  }
  return body;
}

bool runs_down_rows(const Body& body, const Index& address, int width) {
  const Index lane = Index::variable(Variable::Lane, width);
  const Index first =
      address.substitute(Variable::Row, Index::variable(Variable::Pack, body.rows / width) * width + lane) -
      lane;
  return width > 1 && !first.depends_on(Variable::Lane) && first % width == 0;
}

}  // namespace fusescope
