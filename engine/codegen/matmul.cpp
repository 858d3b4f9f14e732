#include "engine/codegen/matmul.h"

#include <array>

#include "engine/codegen/scaled_matmul.h"
#include "engine/codegen/spelling.h"
#include "engine/codegen/staged.h"
#include "engine/codegen/templates.h"

namespace fusescope {
namespace embedded {
extern const char* const hopper_cuh;
extern const char* const matmul_hopper_cuh;
extern const char* const matmul_portable_cuh;
extern const char* const matmul_tiles_cuh;
extern const char* const mma_cuh;
}  // namespace embedded

namespace {

KernelCall portable_matmul_launch(const MatmulProblem& problem) {
  constexpr std::int64_t kSharedBytes = std::int64_t{3} * 2 * 128 * 80;  // stages, operands, padded lines
  return {.grid = most_tiles(problem, 128), .block = 256, .shared_bytes = kSharedBytes};
}

KernelCall hopper_matmul_launch(const HopperTiling& tiling) {
  constexpr std::int64_t kSlabsAndAlignment = 17 << 10;
  const std::int64_t stage = (128 + tiling.columns) * 128 + 16;  // with its two barriers
  return {.grid = tiling.blocks,
          .block = 384,
          .cluster = tiling.cluster,
          .shared_bytes = tiling.stages * stage + kSlabsAndAlignment};
}

void write_matmul_problem(Writer& out, const MatmulProblem& problem, int threads) {
  constexpr std::array kCuts{"Rows", "Columns", "Inner"};
  const Writer::Block block(out, "struct Problem", "};");
  out.line("using T = {};", c_type(problem.dtype));
  out.line("using A = Strides<{}, {}, {}>;", problem.a.group, problem.a.outer, problem.a.inner);
  out.line("using B = Strides<{}, {}, {}>;", problem.b.group, problem.b.outer, problem.b.inner);
  out.line("static constexpr int kM = {}, kN = {}, kK = {}, kGroups = {};", problem.m, problem.n, problem.k,
           problem.groups);
  out.line("static constexpr Cut kCut = Cut::{};", kCuts[static_cast<std::size_t>(problem.cut)]);
  out.line("static constexpr bool kIsAligned = {};", problem.is_aligned);
  out.line("static constexpr int kThreads = {};", threads);
}

}  // namespace

KernelCall write_grouped_matmul(Writer& out, const Graph& graph, NodeId node, const Lifetimes& lifetimes,
                                const std::optional<HopperTiling>& tiling) {
  const MatmulProblem problem = grouped_problem(graph, node);
  KernelCall kernel = tiling ? hopper_matmul_launch(*tiling) : portable_matmul_launch(problem);
  write_assets(out, {embedded::mma_cuh, embedded::matmul_tiles_cuh, embedded::matmul_portable_cuh});
  if (tiling) write_assets(out, {embedded::hopper_cuh, embedded::matmul_hopper_cuh});
  write_matmul_problem(out, problem, kernel.block);

  const Writer::Block function = open_table_kernel(out, kernel, tiling ? 1 : 2);
  StagedKernel pointers(out, graph, lifetimes);
  std::string arguments;
  for (const NodeId operand : graph[node].inputs) arguments += pointers.operand(operand) + ", ";
  arguments += pointers.result({node});
  if (tiling) {
    out.line("#ifdef __CUDA_ARCH_FEAT_SM90_ALL");
    const std::string maps = pointers.result({node, Part::Partial});
    out.line_for(node, "hopper::grouped_matmul<hopper::Tiling<Problem, {}, {}, {}>>({}, {});",
                 tiling->columns, tiling->stages, tiling->cluster, arguments, maps);
    out.line("#else");
  }
  out.line_for(node, "portable::grouped_matmul<Problem>({});", arguments);
  if (tiling) out.line("#endif");
  kernel.table = pointers.kernel().table;
  return kernel;
}

CallKernels kernels_for(const MatmulCall& call, const Target& /*target*/) {
  const MatmulProblem problem = matmul_problem(call.a.type, call.a.offset, call.b.type, call.b.offset, 1);
  KernelCall kernel = portable_matmul_launch(problem);
  Writer out;
  write_assets(out, {embedded::mma_cuh, embedded::matmul_tiles_cuh, embedded::matmul_portable_cuh});
  write_matmul_problem(out, problem, kernel.block);
  out.blank();
  const std::string_view result = c_type(call.out.type.dtype);
  out.line("extern \"C\" __global__ void __launch_bounds__({}, 2) {}(", kernel.block, Writer::kernel_name());
  out.line("    const {}* a, const {}* b, {}* out,{}", c_type(call.a.type.dtype), c_type(call.b.type.dtype),
           result, call.bias ? fmt::format(" const {}* bias,", result) : "");
  {
    const Writer::Block function(out, "    const float* a_scale, const float* b_scale, void*)");
    out.line("const i32 end = Problem::kK;");
    const Writer::Block store(
        out, "portable::compute_tiles<Problem>(a, b, &end, [&](const Tile&, int row, int column, float sum)",
        "});");
    const bool are_vectors = call.scales.value().are_vectors();
    out.line("out[i64(row) * Problem::kN + column] = sum * a_scale[{}] * b_scale[{}]{};",
             are_vectors ? "row" : "0", are_vectors ? "column" : "0", call.bias ? " + bias[column]" : "");
  }
  kernel.source = out.canonical();
  return {{std::move(kernel)}};
}

}  // namespace fusescope
