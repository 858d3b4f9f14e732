#pragma once

#include "tests/support/graphs.h"

// Graphs that change a part of a tensor.
namespace fusescope::testing {

/// A token's rotated key and its value go into their caches, which matmuls then read.
inline Graph decode_graph() {
  return graph_of(
      R"(keys: "bf16[4, 96, 16]", values: "bf16[4, 96, 16]", pos: "i64[1]", kv: "bf16[8, 1, 16]", turn: "bf16[16]", q: "bf16[4, 8, 96]")",
      {"k = aten.slice.Tensor(kv, 0, 0, 4)", "v = aten.slice.Tensor(kv, 0, 4, 8)",
       "rolled = aten.roll.default(k, [8], [2])", "rotated = aten.addcmul.default(k, rolled, turn)",
       "new_keys = aten.index_put.default(keys, [None, pos], rotated)",
       "new_values = aten.index_put.default(values, [None, pos], v)", "a = aten.bmm.default(q, new_keys)",
       "b = aten.bmm.default(q, new_values)", "copy_ = aten.copy_.default(keys, new_keys)",
       "copy__1 = aten.copy_.default(values, new_values)"},
      "a, b");
}

/// Weighted rows are added to a tensor that the graph does not change, two to each of its rows.
inline Graph added_rows_graph(const std::string& dtype) {
  return graph_of(fmt::format(R"(x: "{0}[50, 24]", g: "{0}[100, 24]", w: "{0}[100, 1]")", dtype),
                  {"choices = aten.arange.default(100)",
                   "rows = aten.div.Tensor_mode(choices, 2, rounding_mode = 'floor')",
                   "weighted = aten.mul.Tensor(g, w)", "y = aten.index_add.default(x, 0, rows, weighted)"},
                  "y");
}

/// Rows of a table are read, changed and put back, and their old sum is added to the new table's.
inline Graph rows_put_back_graph() {
  return graph_of(R"(table: "f32[400, 16]", rows: "i64[8]")",
                  {"old = aten.index.Tensor(table, [rows])", "halved = aten.mul.Tensor(old, 0.5)",
                   "put = aten.index_put_.default(table, [rows], halved)",
                   "total = aten.sum.dim_IntList(put, [0])", "y = aten.add.Tensor(old, total)"},
                  "y");
}

/// Two layers write to their parts of one cache, through an index and through slices.
inline Graph stacked_cache_graph() {
  return graph_of(
      R"(cache: "f32[2, 4, 64, 8]", pos: "i64[1]", k: "f32[4, 1, 8]", v: "f32[2, 3, 8]", q: "f32[4, 2, 64]")",
      {"first = aten.select.int(cache, 0, 0)", "put = aten.index_put_.default(first, [None, pos], k)",
       "a = aten.bmm.default(q, first)", "second = aten.select.int(cache, 0, 1)",
       "batch = aten.slice.Tensor(second, 0, 0, 2)", "span = aten.slice.Tensor(batch, 1, 5, 8)",
       "copy_ = aten.copy_.default(span, v)", "b = aten.bmm.default(q, second)"},
      "a, b");
}

}  // namespace fusescope::testing
