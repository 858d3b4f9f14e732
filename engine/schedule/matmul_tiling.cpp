#include "engine/schedule/matmul_tiling.h"

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/support/numbers.h"

namespace fusescope {
namespace {

constexpr std::int64_t kProductTileRows = 128;

// The stride of an axis of size 1 can be anything.
MatmulProblem::Strides operand_strides(const TensorType& type, std::size_t outer, std::size_t inner) {
  const std::size_t first = type.shape.size() - 2;
  const std::int64_t group = first == 1 && type.shape[0] > 1 ? type.strides[0] : 0;
  if (type.strides[first + inner] == 1 || type.shape[first + inner] == 1)
    return {group, type.strides[first + outer], 1};
  return {group, 1, type.strides[first + inner]};
}

bool has_aligned_lines(const MatmulProblem::Strides& strides, std::int64_t offset, std::int64_t vector) {
  const std::int64_t line = strides.inner == 1 ? strides.outer : strides.inner;
  return line > 0 && line % vector == 0 && strides.group % vector == 0 && offset % vector == 0;
}

// `spare` is the tiles that are added along the divided axis, since groups end anywhere.
std::int64_t tile_count(const MatmulProblem& problem, std::int64_t columns, std::int64_t spare) {
  const std::int64_t down = ceil_div(problem.m, kProductTileRows);
  const std::int64_t across = ceil_div(problem.n, columns);
  switch (problem.cut) {
    case MatmulProblem::Cut::Rows: return std::min(down + spare, problem.m) * across;
    case MatmulProblem::Cut::Columns: return down * std::min(across + spare, problem.n);
    default: return problem.groups * down * across;
  }
}

}  // namespace

double MatmulProblem::flops() const {
  return 2 * static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
}

MatmulProblem matmul_problem(const TensorType& a, std::int64_t a_offset, const TensorType& b,
                             std::int64_t b_offset, std::int64_t groups) {
  using enum MatmulProblem::Cut;
  MatmulProblem problem{.dtype = is_fp8(a.dtype) ? DType::F16 : a.dtype,
                        .m = a.shape[a.shape.size() - 2],
                        .n = b.shape.back(),
                        .k = a.shape.back(),
                        .groups = groups,
                        .a = operand_strides(a, 0, 1),
                        .b = operand_strides(b, 1, 0)};
  if (a.shape.size() == 3) problem.cut = Columns;
  if (b.shape.size() == 3) problem.cut = Rows;
  const std::int64_t vector = 16 / size_of(problem.dtype);
  problem.is_aligned =
      has_aligned_lines(problem.a, a_offset, vector) && has_aligned_lines(problem.b, b_offset, vector);
  return problem;
}

MatmulProblem grouped_problem(const Graph& graph, NodeId grouped_matmul) {
  const std::vector<NodeId>& operands = graph[grouped_matmul].inputs;
  const StridedView a = strided_view(graph, operands[0]).value();
  const StridedView b = strided_view(graph, operands[1]).value();
  return matmul_problem(a.type, a.offset, b.type, b.offset, graph[operands[2]].type.shape[0]);
}

bool suits_hopper(const MatmulProblem& problem) { return is_half(problem.dtype) && problem.is_aligned; }

HopperTiling hopper_tiling(const MatmulProblem& problem, std::int64_t multiprocessors) {
  // Narrow tiles copy more for each product, but leave less of the last round idle.
  constexpr std::int64_t kColumnsLost = 40;
  const auto time = [&](std::int64_t columns) {
    return ceil_div(tile_count(problem, columns, problem.groups / 2), multiprocessors) *
           (columns + kColumnsLost);
  };
  HopperTiling tiling = time(128) < time(256) ? HopperTiling{128, 6} : HopperTiling{256, 4};
  // Two blocks can share b only if a group has several tiles of rows.
  const std::int64_t rows = problem.cut == MatmulProblem::Cut::Rows ? problem.m / problem.groups : problem.m;
  if (rows > kProductTileRows && multiprocessors > 1) tiling.cluster = 2;
  tiling.blocks = std::min(round_up(most_tiles(problem, tiling.columns), tiling.cluster),
                           multiprocessors / tiling.cluster * tiling.cluster);
  return tiling;
}

std::int64_t most_tiles(const MatmulProblem& problem, std::int64_t columns) {
  return tile_count(problem, columns, problem.groups);
}

}  // namespace fusescope
