// Scans and list reductions: generated kernels that each compute one op.

#include "engine/codegen/lists.h"
#include "engine/codegen/staged.h"
#include "engine/impl/cost.h"
#include "engine/impl/implementations.h"
#include "engine/schedule/scan_shape.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

std::optional<TensorType> partial_results_of(const Graph& graph, NodeId call) {
  const Node& node = graph[call];
  if (node.op == Op::ListReduce) {
    std::int64_t blocks = 0;
    for (const NodeId input : node.inputs)
      blocks += std::max<std::int64_t>(ceil_div(element_count(graph[input].type), kListReduceChunk), 1);
    return contiguous(node.type.dtype, {blocks});
  }
  if (node.op != Op::Scan) return std::nullopt;
  const ScanShape scan = scan_shape(graph, call);
  if (scan.parts == 1) return std::nullopt;
  return contiguous(compute_type(node.type.dtype), {scan.parts, scan.outer * scan.inner});
}

std::string list_reduction_summary(const Graph& graph, NodeId reduction) {
  return "list reduction of " + counted(graph[reduction].inputs.size(), "tensor");
}

struct Primitive {
  Op op;
  int block;
  std::string (*summary)(const Graph&, NodeId);
  KernelCall (*write)(Writer&, const Graph&, NodeId, const Lifetimes&);
};

constexpr std::array kPrimitives{
    Primitive{Op::Scan, kStagedBlock, scan_summary, write_scan},
    Primitive{Op::ListReduce, kListReduceBlock, list_reduction_summary, write_list_reduction}};

class GeneratedPrimitive final : public Implementation {
  bool accepts(const Dataflow& flow, const Region& region) const override {
    return std::ranges::count(kPrimitives, flow.graph[region.stored[0]].op, &Primitive::op) > 0;
  }

  TasksOrRefusal make_tasks(const Problem& problem) const override {
    const Graph& graph = problem.flow.graph;
    const Region& region = problem.regions[0];
    return std::vector{one_op_task(graph, region, partial_results_of(graph, region.stored[0]))};
  }

  Cost cost(const Graph& graph, const Task& task, const Target& target) const override {
    return kernel_cost(graph, task, target);
  }

  void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes, const LaunchContext& context,
             Launch& launch) const override {
    const NodeId call = task.calls[0];
    const Primitive& primitive = *std::ranges::find(kPrimitives, flow.graph[call].op, &Primitive::op);
    launch.facts = {.kind = "generated", .impl = "generated", .summary = primitive.summary(flow.graph, call)};
    write_table_kernel(task, context, primitive.block, launch,
                       [&](Writer& out) { return primitive.write(out, flow.graph, call, lifetimes); });
  }
};

}  // namespace

const Implementation& generated_primitive() {
  static const GeneratedPrimitive instance;
  return instance;
}

}  // namespace fusescope
