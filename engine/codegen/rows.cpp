#include <algorithm>
#include <utility>

#include "engine/codegen/families.h"
#include "engine/codegen/spelling.h"
#include "engine/support/numbers.h"

namespace fusescope {
namespace {

class RowKernel {
 public:
  RowKernel(BodyWriter& body, bool syncs_before_stores) : body_(body), syncs_(syncs_before_stores) {}

  void write_row_family() {
    body_.declare_shared();
    const int blocks_a_row = shape_.cluster * parts_;
    body_.declare("row", blocks_a_row > 1 ? fmt::format("blockIdx.x / {}", blocks_a_row) : row_in_grid());
    if (rows_ % shape_.tile != 0) out_.line("if (row >= {}) return;", rows_);
    declare_thread();
    write_row();
  }

  void write_mixed_family() {
    body_.declare_shared();
    body_.declare("first_row", row_in_grid());
    declare_thread();
    const Pass& last = body_.passes().passes.back();
    body_.declare_results(last, true);
    out_.blank();
    write_row_loop(body_, "row", "first_row", std::int64_t{shape_.split} * shape_.tile, map(), [&] {
      write_row();
      if (threads_ > 32) out_.line("__syncthreads();  // the next row uses the same slots");
    });
    out_.blank();
    write_column_results();
  }

  void write_in_one_block() {
    const Writer::Block loop(out_, fmt::format("for ({} row = threadIdx.x / {}; row < {}; row += {})",
                                               body_.index_type(), threads_, rows_, shape_.tile));
    body_.declare_shared();
    declare_thread();
    write_row();
    out_.line("__syncthreads();");
  }

 private:
  std::string row_in_grid() const {
    if (shape_.tile == 1) return "blockIdx.x";
    return c_offset(threads_ > 1 ? fmt::format("threadIdx.x / {}", threads_) : "threadIdx.x",
                    body_.block_index(), shape_.tile);
  }

  void declare_thread() {
    if (shape_.tile > 1) {
      body_.declare("thread", fmt::format("threadIdx.x % {}", threads_));
    } else {
      body_.declare(
          "thread",
          c_offset("threadIdx.x", shape_.cluster > 1 ? fmt::format("blockIdx.x % {}", shape_.cluster) : "",
                   shape_.block));
    }
    std::string first = c_offset("", "thread", shape_.vector);
    if (parts_ > 1) {
      body_.declare("part", fmt::format("blockIdx.x % {}", parts_));
      first = c_offset(first, "part", columns_per_iteration_);
    }
    if (const auto& start = body_.lanes().row_start()) {
      out_.comment(
          "Vectors start at the aligned address before the row, so the first column can wrap below zero.");
      first += fmt::format(" - ({}) % {}", body_.index(*start), shape_.vector);
    }
    body_.declare("first", first);
  }

  std::int64_t iterations() const {
    return ceil_div(body_.lanes().vectors_per_row() * shape_.vector, columns_per_iteration_ * parts_);
  }

  ThreadMap map() const {
    ThreadMap map{shape_.unroll, "col", "first", std::int64_t{threads_} * shape_.vector};
    if (!shape_.persistent) {
      map.start = c_offset("first", "step", columns_per_iteration_ * parts_);
      if (body_.passes().passes.size() > 1) map.step = "step";
    }
    if (stages_row() && shape_.stages < iterations()) map.staged = fmt::format("step < {}", shape_.stages);
    if (body_.lanes().row_start()) {
      map.guard = fmt::format("col + {} < {}", shape_.vector - 1, columns_ + shape_.vector - 1);
    } else if (columns_ % (columns_per_iteration_ * parts_) != 0) {
      map.guard = fmt::format("col < {}", columns_);
    }
    if (body_.lanes().ragged()) map.length = std::to_string(columns_);
    return map;
  }

  bool stages_row() const { return shape_.family == Family::Row && shape_.stages > 0; }

  void write_staging() {
    out_.comment(fmt::format("{} in shared memory for every pass.",
                             shape_.stages >= iterations() ? "The row stays" : "The start of the row stays"));
    {
      const Writer::Block loop(out_, fmt::format("for ({} step = 0; step < {}; ++step)", body_.index_type(),
                                                 std::min<std::int64_t>(shape_.stages, iterations())));
      body_.start(map());
      body_.write_prefetch(map());
    }
    out_.line("async_commit();");
    if (shape_.stages >= iterations()) out_.line("async_wait<0>();");
  }

  void write_row() {
    const std::vector<Pass>& passes = body_.passes().passes;
    const bool waits_for_cluster = shape_.cluster > 1 && !syncs_;
    if (waits_for_cluster) out_.line("cluster_arrive();");
    body_.write_invariants(0);
    if (shape_.persistent) {
      body_.start(map());
      body_.write_loads(passes[0], map());
    }
    if (stages_row()) write_staging();
    if (syncs_) {
      const char* sync = shape_.cluster > 1 ? "cluster_sync" : threads_ > 32 ? "__syncthreads" : "__syncwarp";
      out_.line("{}();  // every thread has read what the results overwrite", sync);
    }
    for (int index = 0; index < std::ssize(passes); ++index) {
      out_.blank();
      body_.declare_results(passes[index], false);
      write_pass(index);
      if (waits_for_cluster && index == 0)
        out_.line("cluster_wait();  // every block has started, so its slots exist");
      combine(passes[index]);
      body_.write_invariants(index + 1);
    }
    const auto& stores = body_.body().stores;
    if (std::ranges::find(stores, Level::Row, &StoreOp::level) == stores.end()) return;
    const auto leader = out_.when("thread == 0");
    body_.write_row_stores();
  }

  void write_pass(int index) {
    const Pass& pass = body_.passes().passes[index];
    if (shape_.persistent) return body_.write_pass(pass, map());
    // Passes go back and forth, so that each starts with what is freshest in L2.
    const bool backwards = body_.passes().passes.size() > 1 && index % 2 == 0 && shape_.stages < iterations();
    out_.line("#pragma unroll 1");
    const Writer::Block loop(out_,
                             fmt::format(fmt::runtime(backwards ? "for ({0} step = {1}; step-- > 0;)"
                                                                : "for ({0} step = 0; step < {1}; ++step)"),
                                         body_.index_type(), iterations()));
    body_.start(map());
    body_.write_loads_and_pass(pass, map());
  }

  void combine(const Pass& pass) {
    const int in_block = shape_.block / shape_.tile;
    for (const ValueId id : pass.reductions) {
      const Value& value = body_.body().values[id];
      if (value.down_columns) continue;
      const std::string& result = body_.result(id);
      const std::string op = c_reduction(value);
      if (in_block > 32) {
        out_.line_for(value.node, "{0} = {4}_reduce<{1}, {2}>({0}, {3});", result, op, in_block,
                      body_.slots(id), shape_.tile > 1 ? "run" : "block");
      } else if (in_block > 1) {
        out_.line_for(value.node, "{0} = warp_reduce<{1}, 1, {2}>({0});", result, op, in_block);
      }
      if (shape_.cluster > 1) {
        out_.line_for(value.node, "{0} = cluster_reduce<{1}, {2}>({0}, {3} + {4});", result, op,
                      shape_.cluster, body_.slots(id), in_block / 32);
      }
    }
  }

  void write_column_results() {
    out_.comment("This block's share of each column, for the next kernel to combine.");
    ThreadMap every = map();
    const std::string has_columns = std::exchange(every.guard, "");
    body_.start(every);
    body_.for_each_vector(every, [&] {
      for (const StoreOp& store : body_.body().stores) {
        if (store.slot.part != Part::Partial) continue;
        const std::string result = body_.result(store.value) + (every.vectors > 1 ? "[k]" : "");
        std::string test = has_columns;
        if (shape_.tile > 1) {
          out_.line_for(store.slot.node, "column_reduce<{}, {}, {}>({}, {});",
                        c_reduction(body_.body().values[store.value].reduction), shape_.block, threads_,
                        result, body_.slots(store.value));
          test = fmt::format("threadIdx.x < {}{}", threads_, test.empty() ? "" : " && " + test);
        }
        out_.line_for(store.slot.node, "{}store({} + (blockIdx.x * {} + col), {});",
                      test.empty() ? "" : "if (" + test + ") ", body_.pointer(store.slot), columns_, result);
      }
    });
  }

  BodyWriter& body_;
  Writer& out_ = body_.out();
  const LaunchShape& shape_ = body_.shape();
  bool syncs_;
  std::int64_t rows_ = body_.body().rows;
  std::int64_t columns_ = body_.body().columns;
  int threads_ = shape_.threads_per_row();                       // on one row, in a block or a cluster
  int parts_ = shape_.family == Family::Row ? shape_.split : 1;  // blocks that each reduce a share of a row
  // Covered by `threads_` in one iteration.
  std::int64_t columns_per_iteration_ = std::int64_t{threads_} * shape_.unroll * shape_.vector;
};

}  // namespace

void write_rows_in_one_block(BodyWriter& body) { RowKernel(body, false).write_in_one_block(); }

void write_rows(BodyWriter& body, bool syncs_before_stores) {
  RowKernel kernel(body, syncs_before_stores);
  return body.shape().family == Family::Mixed ? kernel.write_mixed_family() : kernel.write_row_family();
}

}  // namespace fusescope
