#include "engine/codegen/families.h"
#include "engine/codegen/spelling.h"
#include "engine/support/numbers.h"

namespace fusescope {

void write_pointwise_block(BodyWriter& body, const std::string& block, const std::string& length,
                           bool is_exact) {
  const LaunchShape& shape = body.shape();
  Writer& out = body.out();
  const bool several = shape.unroll > 1;
  ThreadMap map{.vectors = shape.unroll};
  if (several)
    map = {shape.unroll, "col", "first", std::int64_t{shape.block} * shape.vector,
           is_exact ? "" : "col < " + length};
  // A length that comes from a table can end in the middle of a vector.
  if (shape.vector > 1 && (body.lanes().ragged() || length != std::to_string(body.body().columns)))
    map.length = length;

  body.declare_shared();
  const std::string vector = c_offset("threadIdx.x", block, std::int64_t{shape.block} * shape.unroll);
  body.declare(several ? "first" : "col", c_offset("", vector, shape.vector));
  if (!is_exact) out.line("if ({} >= {}) return;", several ? "first" : "col", length);
  body.write_invariants(0);
  const Pass& pass = body.passes().passes[0];
  body.write_loads(pass, map);
  out.blank();
  body.write_pass(pass, map);
}

void write_pointwise(BodyWriter& body) {
  const LaunchShape& shape = body.shape();
  const std::int64_t count = body.body().columns;
  const std::int64_t each_block = std::int64_t{shape.block} * shape.unroll * shape.vector;
  const std::int64_t blocks = block_count(body.body(), shape);
  if (shape.backwards) body.out().comment("Blocks start at the end, which an earlier kernel has left in L2.");
  const std::string block =
      shape.backwards ? fmt::format("({} - {})", blocks - 1, body.block_index()) : body.block_index();
  write_pointwise_block(body, block, std::to_string(count), count % each_block == 0);
}

void write_tiles(BodyWriter& body) {
  Writer& out = body.out();
  const LaunchShape& shape = body.shape();
  const std::int64_t rows = body.body().rows;
  const std::int64_t columns = body.body().columns;
  const std::int64_t down = shape.block / shape.tile;
  const std::int64_t across = ceil_div(columns, std::int64_t{shape.tile} * shape.vector);
  const auto declare = [&](std::string_view name, char part, std::int64_t by_thread, std::int64_t by_block) {
    body.declare(name, c_offset(c_offset("", fmt::format("threadIdx.x {} {}", part, shape.tile), by_thread),
                                fmt::format("{} {} {}", body.block_index(), part, across), by_block));
  };
  body.declare_shared();
  declare("top", '/', shape.transposes ? shape.unroll : 1, down * shape.unroll);
  declare("col", '%', shape.vector, std::int64_t{shape.tile} * shape.vector);
  out.line("if (top >= {} || col >= {}) return;", rows, columns);
  body.write_invariants(0);
  const bool is_whole = shape.transposes || shape.unroll == 1 || rows % (down * shape.unroll) == 0;
  const ThreadMap map{shape.unroll, "row", "top", shape.transposes ? 1 : down,
                      is_whole ? "" : fmt::format("row < {}", rows)};
  body.start(map);
  body.write_loads(body.passes().passes[0], map);
  out.blank();
  body.write_pass(body.passes().passes[0], map);
}

void write_in_one_block(BodyWriter& body) {
  const LaunchShape& shape = body.shape();
  if (shape.family == Family::Row) return write_rows_in_one_block(body);
  {
    const Writer::Block loop(body.out(),
                             fmt::format("for ({} col = {}; col < {}; col += {})", body.index_type(),
                                         c_offset("", "threadIdx.x", shape.vector), body.body().columns,
                                         shape.block * shape.vector));
    body.write_invariants(0);
    body.write_loads_and_pass(body.passes().passes[0], {});
  }
  body.out().line("__syncthreads();");
}

void write_side_loop(BodyWriter& body) {
  const Writer::Block loop(
      body.out(),
      fmt::format(
          "for ({0} col = {1} * blockDim.x + threadIdx.x; col < {2}; col += {0}(gridDim.x) * blockDim.x)",
          body.index_type(), body.block_index(), body.body().columns));
  body.write_invariants(0);
  body.write_loads_and_pass(body.passes().passes[0], {});
}

}  // namespace fusescope
