// A grouped matmul, as one generated kernel. No library takes the groups' sizes from device memory.

#include "engine/codegen/matmul.h"
#include "engine/codegen/templates.h"
#include "engine/impl/implementations.h"
#include "engine/impl/product_cost.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

std::optional<HopperTiling> hopper_tiling_of(const Graph& graph, NodeId node, const Target& target) {
  const MatmulProblem problem = grouped_problem(graph, node);
  if (target.architecture != 90 || !suits_hopper(problem)) return std::nullopt;
  return hopper_tiling(problem, target.multiprocessors);
}

std::optional<TensorType> tensor_maps(const std::optional<HopperTiling>& tiling) {
  if (!tiling) return std::nullopt;
  return contiguous(DType::U8, {tiling->blocks, kTensorMapsBytes});
}

class GeneratedGroupedMatmul final : public Implementation {
  bool accepts(const Dataflow& flow, const Region& region) const override {
    return flow.graph[region.stored[0]].op == Op::GroupedMatmul;
  }

  TasksOrRefusal make_tasks(const Problem& problem) const override {
    const Graph& graph = problem.flow.graph;
    const Region& region = problem.regions[0];
    return std::vector{
        one_op_task(graph, region, tensor_maps(hopper_tiling_of(graph, region.stored[0], problem.target)))};
  }

  Cost cost(const Graph& graph, const Task& task, const Target& target) const override {
    constexpr double kPortableEfficiency = 0.4;
    const MatmulProblem problem = grouped_problem(graph, task.calls[0]);
    return product_cost(graph, task, problem.flops(), problem.dtype, target,
                        hopper_tiling_of(graph, task.calls[0], target) ? 1 : kPortableEfficiency);
  }

  void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes, const LaunchContext& context,
             Launch& launch) const override {
    const Graph& graph = flow.graph;
    const NodeId node = task.calls[0];
    const std::vector<NodeId>& operands = graph[node].inputs;
    const std::optional<HopperTiling> tiling = hopper_tiling_of(graph, node, context.target);
    launch.facts = {.kind = "generated",
                    .impl = "generated",
                    .summary = fmt::format(
                        "grouped matmul, {} x {} in {}, tiles of 128 x {}",
                        to_string(graph[operands[0]].type), to_string(graph[operands[1]].type),
                        counted(graph[operands[2]].type.shape[0], "group"), tiling ? tiling->columns : 128),
                    .calls = task.calls,
                    .uses_tensor_cores = is_half(graph[node].type.dtype)};
    write_template_kernel(context, launch, [&](Writer& out) {
      return write_grouped_matmul(out, graph, node, lifetimes, tiling);
    });
    launch.facts.bound_by_memory = false;
  }
};

}  // namespace

const Implementation& generated_grouped_matmul() {
  static const GeneratedGroupedMatmul instance;
  return instance;
}

}  // namespace fusescope
