#include "engine/codegen/families.h"
#include "engine/codegen/spelling.h"
#include "engine/lower/lower.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

void for_each_reduction(BodyWriter& body, const std::function<void(ValueId, const Value&)>& write) {
  for (const ValueId id : body.passes().passes[0].reductions) write(id, body.body().values[id]);
}

std::string partial_address(const BodyWriter& body, const Value& reduction, std::string_view part) {
  return fmt::format("{} + (u64({}) * {} + col)", body.pointer({reduction.node, Part::Partial}), part,
                     body.body().columns);
}

void combine_in_block(BodyWriter& body) {
  for_each_reduction(body, [&](ValueId id, const Value& value) {
    body.out().line_for(value.node, "column_reduce<{}, {}, {}>({}, {});", c_reduction(value.reduction),
                        body.shape().block, body.shape().tile, body.result(id), body.slots(id));
  });
}

void store_partials(BodyWriter& body) {
  for_each_reduction(body, [&](ValueId id, const Value& value) {
    body.out().line_for(value.node, "store({}, {});", partial_address(body, value, "part"), body.result(id));
  });
}

void combine_in_last_block(BodyWriter& body, std::int64_t tiles, const std::string& is_owner,
                           const std::string& has_columns) {
  Writer& out = body.out();
  const LaunchShape& shape = body.shape();
  {
    const Writer::Block owners(out, fmt::format("if ({})", is_owner));
    store_partials(body);
  }
  out.blank();
  out.comment("The last of a tile's blocks to finish combines their results, in a fixed order.");
  out.line("static __device__ u32 arrivals[{}];", tiles);
  out.line("if (!last_to_arrive(&arrivals[blockIdx.x % {}], {})) return;", tiles, shape.split);
  for_each_reduction(body, [&](ValueId id, const Value& value) {
    out.line_for(value.node, "fill({}, {});", body.result(id),
                 c_literal(identity_of(value.reduction, value.dtype), value.dtype));
  });
  {
    const Writer::Block guard(out, has_columns.empty() ? "" : fmt::format("if ({})", has_columns));
    out.line("#pragma unroll 4");
    const Writer::Block loop(out, fmt::format("for (u32 other = threadIdx.x / {}; other < {}; other += {})",
                                              shape.tile, shape.split, shape.block / shape.tile));
    for_each_reduction(body, [&](ValueId id, const Value& value) {
      out.line_for(value.node, "accumulate<{}>({}, {});", c_reduction(value.reduction), body.result(id),
                   partial_address(body, value, "other"));
    });
  }
  combine_in_block(body);
}

}  // namespace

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

  const std::string is_owner =
      fmt::format("threadIdx.x < {}{}", shape.tile, has_columns.empty() ? "" : " && " + has_columns);
  combine_in_block(body);
  if (shape.last_block_combines) combine_in_last_block(body, tiles, is_owner, has_columns);
  if (syncs_before_stores) out.line("__syncthreads();  // every thread has read what the results overwrite");
  const Writer::Block owners(out, fmt::format("if ({})", is_owner));
  if (shape.is_split()) store_partials(body);
  body.write_loads(body.passes().epilogue, {});
  body.write_pass(body.passes().epilogue, {});
  return tiles * shape.split;
}

}  // namespace fusescope
