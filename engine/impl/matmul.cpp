// A matmul that cuBLASLt runs, with the sum that adds a bias to it.

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/impl/implementations.h"
#include "engine/impl/product_cost.h"

namespace fusescope {
namespace {

/// A matmul's result plus one row.
struct BiasSum {
  NodeId matmul{};
  NodeId bias{};  ///< The operand of the sum, which may be a view.
};

bool is_whole_product(const Dataflow& flow, NodeId operand, const Node& sum) {
  const NodeId base = base_of(flow.graph, operand);
  const Node& matmul = flow.graph[base];
  if (matmul.op != Op::Matmul || flow.pinned[base] || flow.reads[base] != 1) return false;
  // The library's bias is not offered for f64, nor for products that are really with a vector.
  const Shape& shape = matmul.type.shape;
  const TensorType& left = flow.graph[matmul.inputs[0]].type;
  const bool takes_type = is_fp8(left.dtype) ? is_half(sum.type.dtype) : left.dtype == sum.type.dtype;
  if (shape.size() != 2 || !takes_type || left.dtype == DType::F64 ||
      std::min({shape[0], shape[1], left.shape[1]}) < 2)
    return false;
  const std::optional<StridedView> view = strided_view(flow.graph, operand);
  return view && view->offset == 0 && view->type.shape == sum.type.shape && is_row_major(view->type) &&
         element_count(sum.type) == element_count(matmul.type) && sum.type.shape.back() == shape[1];
}

bool is_one_row(const Graph& graph, NodeId operand, const Node& sum) {
  const std::optional<StridedView> view = strided_view(graph, operand);
  if (!view || view->offset != 0 || view->type.dtype != sum.type.dtype || view->type.shape.empty())
    return false;
  const TensorType& type = view->type;
  for (std::size_t axis = 0; axis + 1 < type.shape.size(); ++axis) {
    if (type.shape[axis] > 1 && type.strides[axis] != 0) return false;
  }
  return type.shape.back() == sum.type.shape.back() && type.strides.back() == 1;
}

std::optional<BiasSum> as_bias_sum(const Dataflow& flow, NodeId sum) {
  const Node& node = flow.graph[sum];
  if (node.op != Op::Pointwise || node.pointwise != Pointwise::Add || node.inputs.size() != 2)
    return std::nullopt;
  for (const auto& [product, bias] :
       {std::pair(node.inputs[0], node.inputs[1]), std::pair(node.inputs[1], node.inputs[0])}) {
    if (is_whole_product(flow, product, node) && is_one_row(flow.graph, bias, node) &&
        is_row_major(stored_type(node)))
      return BiasSum{base_of(flow.graph, product), bias};
  }
  return std::nullopt;
}

class CublasltMatmul final : public Implementation {
  bool accepts(const Dataflow& flow, const Region& region) const override {
    if (region.stored.size() != 1) return false;
    const std::optional<BiasSum> sum = as_bias_sum(flow, region.stored[0]);
    const NodeId matmul = sum ? sum->matmul : region.stored[0];
    const auto is_its_own = [&](NodeId node) {
      return node == matmul || node == region.stored[0] || is_view(flow.graph[node].op);
    };
    return flow.graph[matmul].op == Op::Matmul && contains(region.nodes, matmul) &&
           std::ranges::all_of(region.nodes, is_its_own);
  }

  std::optional<Epilogue> epilogue_at(const Dataflow& flow, NodeId node) const override {
    const std::optional<BiasSum> sum = as_bias_sum(flow, node);
    if (!sum) return std::nullopt;
    const bool narrows = flow.graph[sum->matmul].type.dtype != flow.graph[node].type.dtype;
    return Epilogue{
        sum->matmul, "cuBLASLt adds the bias itself",
        narrows ? "would need a product in f32, when cuBLASLt can add its bias and round it" : ""};
  }

  TasksOrRefusal make_tasks(const Problem& problem) const override {
    const Region& region = problem.regions[0];
    const std::optional<BiasSum> sum = as_bias_sum(problem.flow, region.stored[0]);
    Task task = call_task(problem.flow.graph, region, {sum ? sum->matmul : region.stored[0]});
    if (const Setting* algorithm = problem.knobs.find(task.calls[0], Knob::Algorithm))
      task.asked[Knob::Algorithm] = algorithm->number();
    return std::vector{std::move(task)};
  }

  Cost cost(const Graph& graph, const Task& task, const Target& target) const override {
    const Node& matmul = graph[task.calls[0]];
    const TensorType& left = graph[matmul.inputs[0]].type;
    const double flops =
        2.0 * static_cast<double>(element_count(matmul.type)) * static_cast<double>(left.shape.back());
    return product_cost(graph, task, flops, left.dtype, target);
  }

  void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes,
             const LaunchContext& /*context*/, Launch& launch) const override {
    const Graph& graph = flow.graph;
    const Node& matmul = graph[task.calls[0]];
    const auto operand = [&](NodeId node) {
      return window_on(graph, node, lifetimes.ids.at({base_of(graph, node)}));
    };
    // A sum with the bias may have other axes than the product, and a narrower type.
    const Slot result = task.writes[0];
    MatmulCall call{
        operand(matmul.inputs[0]),
        operand(matmul.inputs[1]),
        {lifetimes.ids.at(result), 0, contiguous(graph[result.node].type.dtype, matmul.type.shape)}};
    if (const std::optional<BiasSum> sum = as_bias_sum(flow, result.node)) call.bias = operand(sum->bias);
    if (task.asked.contains(Knob::Algorithm)) call.algorithm = task.asked.at(Knob::Algorithm);
    if (is_fp8(call.a.type.dtype)) {
      call.scales = {operand(matmul.inputs[2]), operand(matmul.inputs[3]),
                     matmul.step >= call.a.type.shape.back()};
    }
    launch.facts = {
        .kind = "library",
        .impl = "cublas",
        .summary = fmt::format("cuBLASLt, {} x {}{}{}", to_string(call.a.type), to_string(call.b.type),
                               call.scales ? " x scales" : "", call.bias ? " + bias" : ""),
        .library = "cuBLASLt",
        .calls = task.calls,
        .workspace_bytes = MatmulCall::kWorkspaceBytes,
        .uses_tensor_cores = is_narrow_float(call.a.type.dtype),
        .family = "matmul",
        .sizes = {element_count(matmul.type), call.a.type.shape.back()},
        .knob_numbers = {{Knob::Algorithm, call.algorithm.value_or(0)}}};
    launch.work = std::move(call);
  }
};

}  // namespace

const Implementation& cublaslt_matmul() {
  static const CublasltMatmul instance;
  return instance;
}

}  // namespace fusescope
