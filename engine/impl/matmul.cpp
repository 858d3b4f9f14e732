// A product that cuBLASLt runs, with its epilogue.

#include <algorithm>
#include <array>
#include <span>

#include "engine/graph/convolution_node.h"
#include "engine/graph/layout.h"
#include "engine/graph/sibling_matmuls.h"
#include "engine/impl/blas_epilogue.h"
#include "engine/impl/blas_product.h"
#include "engine/impl/epilogue_body.h"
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

/// The library has more than a bias only for its tensor-core kernels, which need 16-byte lines.
bool takes_epilogue(const Graph& graph, const BlasProduct& product, const BlasEpilogue& epilogue) {
  const DType dtype = graph[epilogue.result].type.dtype;
  const DType operands = product.a.type.dtype;
  const auto has_type = [&](std::optional<NodeId> node) { return !node || graph[*node].type.dtype == dtype; };
  if ((is_fp8(operands) ? !is_half(dtype) : operands != dtype) || dtype == DType::F64 ||
      product.out.size() != 2 || std::min({product.out[0], product.out[1], product.a.type.shape[1]}) < 2 ||
      !has_type(epilogue.bias) || !has_type(epilogue.addend) || !has_type(epilogue.before_activation))
    return false;
  if (!epilogue.addend && epilogue.activation == Activation::None) return epilogue.bias.has_value();
  const auto is_aligned = [](const BlasProduct::Matrix& matrix) {
    return matrix.offset % 8 == 0 && std::ranges::max(matrix.type.strides) % 8 == 0 &&
           matrix.type.shape[0] > 1;
  };
  return is_half(operands) && product.out[1] % 8 == 0 && is_aligned(product.a) && is_aligned(product.b);
}

/// What a task of this implementation runs.
struct BlasCall {
  BlasProduct product;
  BlasEpilogue epilogue;
};

std::optional<BlasCall> blas_call_of(const Dataflow& flow, const Region& region) {
  const Graph& graph = flow.graph;
  const std::vector<NodeId> barriers = barriers_in(graph, region);
  if (barriers.empty() || !is_blas_product(flow, barriers[0])) return std::nullopt;
  const auto is_sibling = [&](NodeId other) {
    return are_batchable(graph, barriers[0], other) &&
           contains(region.leaves, base_of(graph, graph[other].inputs[1]));
  };
  if (barriers.size() > 1 && (region.stored != barriers || !std::ranges::all_of(barriers, is_sibling)))
    return std::nullopt;
  BlasCall call{blas_product(graph, barriers[0]), {barriers[0]}};
  if (region.stored == barriers) return call;
  if (contains(region.stored, barriers[0])) return std::nullopt;
  const std::optional<Body> body = epilogue_body(graph, region, region.stored);
  const auto epilogue = body ? as_blas_epilogue(*body, barriers[0], call.product.out.back()) : std::nullopt;
  if (!epilogue || !takes_epilogue(graph, call.product, *epilogue)) return std::nullopt;
  call.epilogue = *epilogue;
  return call;
}

MatmulCall matmul_call_of(const Graph& graph, const Task& task, const Lifetimes& lifetimes) {
  const auto& [product, epilogue] = std::any_cast<const BlasCall&>(task.details);
  const auto operand = [&](const BlasProduct::Matrix& matrix) {
    return TensorRef{lifetimes.ids.at(matrix.base ? Slot{*matrix.base} : staged_slot(task)), matrix.offset,
                     matrix.type};
  };
  // The epilogue's tensors may have other axes than the product, and a narrower type.
  const auto whole = [&](NodeId node, const Shape& shape) {
    return TensorRef{lifetimes.ids.at({node}), 0, contiguous(graph[node].type.dtype, shape)};
  };
  MatmulCall call{operand(product.a), operand(product.b), whole(epilogue.result, product.out)};
  if (epilogue.bias) call.bias = whole(*epilogue.bias, {product.out.back()});
  if (epilogue.addend) call.addend = whole(*epilogue.addend, product.out);
  call.activation = epilogue.activation;
  for (const NodeId sibling : std::span(task.calls).subspan(1))
    call.siblings.push_back({operand(blas_product(graph, sibling).b), whole(sibling, product.out)});
  if (epilogue.before_activation) call.before_activation = whole(*epilogue.before_activation, product.out);
  if (task.asked.contains(Knob::Algorithm)) call.algorithm = task.asked.at(Knob::Algorithm);
  if (is_fp8(call.a.type.dtype)) {
    const Node& matmul = graph[task.calls[0]];
    const auto scale = [&](NodeId node) {
      return window_on(graph, node, lifetimes.ids.at({base_of(graph, node)}));
    };
    call.scales = {scale(matmul.inputs[2]), scale(matmul.inputs[3]), matmul.step >= call.a.type.shape.back()};
  }
  return call;
}

std::string matmul_summary(const MatmulCall& call) {
  constexpr std::array kActivations{"", ", ReLU", ", tanh GELU"};
  return fmt::format("cuBLASLt, {} x {}{}{}{}{}{}", to_string(call.a.type),
                     call.siblings.empty() ? "" : fmt::format("{} of ", call.siblings.size() + 1),
                     to_string(call.b.type), call.scales ? " x scales" : "", call.bias ? " + bias" : "",
                     call.addend ? " + addend" : "",
                     kActivations.at(static_cast<std::size_t>(call.activation)));
}

class CublasltMatmul final : public Implementation {
  bool accepts(const Dataflow& flow, const Region& region) const override {
    return blas_call_of(flow, region).has_value();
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
    const Graph& graph = problem.flow.graph;
    const Region& region = problem.regions[0];
    const BlasCall call = blas_call_of(problem.flow, region).value();
    Task task = call_task(graph, region, barriers_in(graph, region));
    task.details = call;
    if (graph[task.calls[0]].op == Op::Convolution)
      task.name = convolution_launch_name(graph, graph[task.calls[0]]);
    if (const Setting* algorithm = problem.knobs.find(task.calls[0], Knob::Algorithm))
      task.asked[Knob::Algorithm] = algorithm->number();
    if (!call.product.windows) return std::vector{std::move(task)};
    return with_staging(graph, problem.target, *call.product.windows, std::move(task));
  }

  Cost cost(const Graph& graph, const Task& task, const Target& target) const override {
    const auto& [product, epilogue] = std::any_cast<const BlasCall&>(task.details);
    const TensorType& left = product.a.type;
    const double flops = 2.0 * static_cast<double>(element_count(product.out) * std::ssize(task.calls)) *
                         static_cast<double>(left.shape.back());
    Cost cost = product_cost(graph, task, flops, left.dtype, target);
    const std::int64_t added = epilogue.addend ? dense_bytes(graph[epilogue.result].type) : 0;
    cost.bytes += added;
    cost.estimate_us += static_cast<double>(added) / target.copy_bytes_per_us;
    return cost;
  }

  void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes,
             const LaunchContext& /*context*/, Launch& launch) const override {
    MatmulCall call = matmul_call_of(flow.graph, task, lifetimes);
    launch.facts = {.kind = "library",
                    .impl = "cublas",
                    .summary = matmul_summary(call),
                    .library = "cuBLASLt",
                    .calls = task.calls,
                    .workspace_bytes = MatmulCall::kWorkspaceBytes,
                    .uses_tensor_cores = is_narrow_float(call.a.type.dtype),
                    .family = "matmul",
                    .sizes = {element_count(call.out.type), call.a.type.shape.back()},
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
