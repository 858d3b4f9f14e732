#include "engine/codegen/sort.h"

#include <fmt/format.h>

#include <numeric>

#include "engine/codegen/spelling.h"
#include "engine/codegen/staged.h"
#include "engine/codegen/templates.h"
#include "engine/graph/layout.h"
#include "engine/schedule/sort_tiling.h"
#include "engine/support/text.h"

namespace fusescope {
namespace embedded {
extern const char* const sort_cuh;
}

namespace {

/// The offset of `row`, which counts through the axes other than `sorted`.
std::string sorted_row_offset(const TensorType& type, int sorted) {
  std::vector<std::string> terms;
  std::int64_t inner = 1;
  for (int axis = static_cast<int>(type.shape.size()) - 1; axis >= 0; --axis) {
    if (axis == sorted || type.shape[axis] == 1) continue;
    terms.push_back(fmt::format("row / {} % {} * {}", inner, type.shape[axis], type.strides[axis]));
    inner *= type.shape[axis];
  }
  return terms.empty() ? "0" : join(terms, " + ");
}

void write_sort_problem(Writer& out, const Graph& graph, const Node& node, const SortTiling& tiling) {
  const int axis = node.axes[0];
  const TensorType x = strided_view(graph, node.inputs[0]).value().type;
  const TensorType result = stored_type(node);
  std::vector<std::int64_t> ends(tiling.blocks.size());
  std::partial_sum(tiling.blocks.begin(), tiling.blocks.end(), ends.begin());

  const Writer::Block problem(out, "struct Problem", "};");
  out.line("using T = {};", c_type(x.dtype));
  out.line("using Key = u{};", 4 * tiling.item_bytes);
  out.line("static constexpr bool kDescending = {};", node.descending);
  out.line("static constexpr i64 kRows = {}, kStride = {}, kResultStride = {};", tiling.rows, x.strides[axis],
           result.strides[axis]);
  out.line("static constexpr u32 kLength = {}, kWanted = {};", tiling.length, tiling.wanted);
  out.line("static INLINE i64 from(u64 row) {{ return {}; }}", sorted_row_offset(x, axis));
  out.line("static INLINE i64 to(u64 row) {{ return {}; }}", sorted_row_offset(result, axis));
  out.blank();
  out.line("static constexpr u32 kThreads = {}, kWidth = {}, kEach = {}, kFolds = {};", SortTiling::kThreads,
           tiling.width, tiling.each, tiling.folds);
  out.line("static constexpr u32 kMerges = {}, kWays = {}, kMergesTiles = {};", tiling.merged.size(),
           tiling.ways, int{tiling.merges_tiles});
  const Writer::Block first_block(out, "static INLINE constexpr u32 first_block(int stage)");
  out.line("constexpr u32 kFirst[]{{0, {}}};", fmt::join(ends, ", "));
  out.line("return kFirst[stage];");
}

}  // namespace

KernelCall write_sort(Writer& out, const Graph& graph, NodeId sort, const Lifetimes& lifetimes) {
  const SortTiling tiling = sort_tiling(graph, sort);
  KernelCall kernel{.grid = std::reduce(tiling.blocks.begin(), tiling.blocks.end()),
                    .block = SortTiling::kThreads,
                    .shared_bytes = SortTiling::kThreads * tiling.each * tiling.item_bytes};
  write_assets(out, {embedded::sort_cuh});
  write_sort_problem(out, graph, graph[sort], tiling);

  const Writer::Block function = open_table_kernel(out, kernel, 2);
  StagedKernel pointers(out, graph, lifetimes);
  const std::string x = pointers.operand(graph[sort].inputs[0]);
  const std::string positions = pointers.result({sort});
  const std::string scratch = tiling.merged.empty()
                                  ? "nullptr"
                                  : fmt::format("reinterpret_cast<Sorter<Problem>::Item*>({})",
                                                pointers.result({sort, Part::Partial}));
  out.line_for(sort, "Sorter<Problem>{{{}, {}, {}}}.run(reinterpret_cast<u32*>(table));", x, positions,
               scratch);
  kernel.table = pointers.kernel().table;
  return kernel;
}

}  // namespace fusescope
