#include "engine/codegen/families.h"
#include "engine/codegen/spelling.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope {

void write_row_loop(BodyWriter& body, const std::string& variable, const std::string& first,
                    std::int64_t stride, const Walk& walk, const std::function<void()>& trip) {
  Writer& out = body.out();
  const int stages = body.shape().stages;
  const std::int64_t rows = body.body().rows;
  const std::string position = c_offset(first, "step", stride);
  if (stages > 0) {
    out.comment(fmt::format("A ring of {}: each trip starts the copy for a later one, and waits for its own.",
                            counted(stages, "stage")));
    {
      const Writer::Block lambda(out, fmt::format("const auto prefetch = [&]({} step)", body.index_type()),
                                 "};");
      out.line("const {} {} = {};", body.index_type(), variable, position);
      {
        const Writer::Block guard(out, fmt::format("if ({} < {})", variable, rows));
        body.start(walk);
        body.write_prefetch(walk);
      }
      out.line("async_commit();");
    }
    if (stages > 1) out.line("for (int step = 0; step < {}; ++step) prefetch(step);", stages - 1);
    out.blank();
  }
  out.line("#pragma unroll 1");
  const Writer::Block loop(
      out, fmt::format("for ({} step = 0; {} < {}; ++step)", body.index_type(), position, rows));
  out.line("const {} {} = {};", body.index_type(), variable, position);
  if (stages > 0) {
    out.line("prefetch({});", stages > 1 ? fmt::format("step + {}", stages - 1) : "step");
    out.line("async_wait<{}>();", stages - 1);
  }
  trip();
}

std::int64_t write_columns(BodyWriter& body, bool syncs_before_stores) {
  Writer& out = body.out();
  const LaunchShape& shape = body.shape();
  const std::int64_t rows = body.body().rows;
  const std::int64_t columns = body.body().columns;
  const std::int64_t tile_columns = std::int64_t{shape.tile} * shape.vector;
  const std::int64_t tiles = ceil_div(columns, tile_columns);
  const std::int64_t side_by_side = shape.block / shape.tile;
  const std::int64_t rows_each_trip = side_by_side * shape.unroll;
  const Pass& pass = body.passes().passes[0];

  body.declare_shared();
  if (shape.split > 1) out.line("const {} part = blockIdx.x / {};", body.index_type(), tiles);
  const std::string tile = tiles == 1         ? ""
                           : shape.split == 1 ? body.block_index()
                                              : fmt::format("{} % {}", body.block_index(), tiles);
  out.line(
      "const {} col = {};", body.index_type(),
      c_offset("", c_offset(fmt::format("threadIdx.x % {}", shape.tile), tile, shape.tile), shape.vector));
  out.line(
      "const {} first = {};", body.index_type(),
      c_offset(fmt::format("threadIdx.x / {}", shape.tile), shape.split > 1 ? "part" : "", rows_each_trip));
  body.write_invariants(0);
  body.declare_results(pass, true);
  out.blank();

  // The guard covers the fused ops as well as the loads, so a row past the end adds nothing to a result.
  const std::string has_columns = columns % tile_columns == 0 ? "" : fmt::format("col < {}", columns);
  std::vector<std::string> guards;
  if (shape.unroll > 1 && rows % rows_each_trip != 0) guards.push_back(fmt::format("row < {}", rows));
  if (!has_columns.empty()) guards.push_back(has_columns);
  const Walk walk{shape.unroll, shape.unroll > 1 ? "row" : "", "top", side_by_side, join(guards, " && ")};
  write_row_loop(body, shape.unroll > 1 ? "top" : "row", "first", rows_each_trip * shape.split, walk, [&] {
    body.write_loads(pass, walk);
    body.write_pass(pass, walk);
  });
  out.blank();

  for (const ValueId id : pass.reductions) {
    const Value& value = body.body().values[id];
    out.line_for(value.node, "column_reduce<{}, {}, {}>({}, {});", c_reduction(value.reduction), shape.block,
                 shape.tile, body.result(id), body.slots(id));
  }
  if (syncs_before_stores) out.line("__syncthreads();  // every thread has read what the results overwrite");
  const Writer::Block owners(out, fmt::format("if (threadIdx.x < {}{})", shape.tile,
                                              has_columns.empty() ? "" : " && " + has_columns));
  for (const StoreOp& store : body.body().stores) {
    if (store.slot.part != Part::Partial) continue;
    out.line_for(store.slot.node, "store({} + (u64(part) * {} + col), {});", body.pointer(store.slot),
                 columns, body.result(store.value));
  }
  body.write_loads(body.passes().epilogue, {});
  body.write_pass(body.passes().epilogue, {});
  return tiles * shape.split;
}

}  // namespace fusescope
