#include "engine/impl/blas_product.h"

#include <utility>

#include "engine/graph/convolution_matmul.h"
#include "engine/graph/layout.h"

namespace fusescope {
namespace {

using Matrix = BlasProduct::Matrix;

Matrix matrix_of(const Graph& graph, NodeId node) {
  const TensorRef window = window_on(graph, node, {});
  return {base_of(graph, node), window.offset, window.type};
}

Matrix transposed(Matrix matrix) {
  std::swap(matrix.type.shape.end()[-1], matrix.type.shape.end()[-2]);
  std::swap(matrix.type.strides.end()[-1], matrix.type.strides.end()[-2]);
  return matrix;
}

/// x as [batch, positions..., window...].
NodeId as_windows(GraphBuilder& b, NodeId x, const Convolution& c,
                  const ConvolutionTensors<TensorType>& types, const std::vector<int>& window_axes) {
  const int rank = static_cast<int>(b.rank(x));
  Shape split{types.x.shape[0], types.x.shape[1]};
  std::vector<int> order{0};
  for (int axis = 2; axis < rank; ++axis) {
    const std::int64_t count = types.y.shape[axis];
    const std::int64_t taps = types.w.shape[axis];
    x = b.slice(x, axis, 0, count * taps, taps == 1 ? c.stride[axis - 2] : 1);
    order.push_back(static_cast<int>(split.size()));
    split.insert(split.end(), {count, taps});
  }
  for (const int axis : window_axes) order.push_back(2 * axis - 1);
  return b.permute(b.reshape(x, split), order);
}

BlasProduct convolution_product(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const Convolution& c = node.convolution.value();
  const ConvolutionMatrices matrices = convolution_matrices(graph, id).value();
  const ConvolutionTensors<NodeId> nodes = by_role(c.result, node.inputs[0], node.inputs[1], id);
  const auto matrix = [&](NodeId tensor, const TensorType& type) {
    Matrix own = matrix_of(graph, tensor);
    own.type = type;
    return own;
  };
  const Matrix x = matrices.window_axes ? Matrix{.type = matrices.x} : matrix(nodes.x, matrices.x);
  const Matrix w = matrix(nodes.w, matrices.w);
  const Matrix y = matrix(nodes.y, matrices.y);
  auto [a, b, out] = c.result == ConvolutionResult::Output          ? std::tuple(x, transposed(w), y)
                     : c.result == ConvolutionResult::InputGradient ? std::tuple(y, w, x)
                                                                    : std::tuple(transposed(y), x, w);
  BlasProduct product = is_row_major(out.type)
                            ? BlasProduct{a, b, out.type.shape}
                            : BlasProduct{transposed(b), transposed(a), transposed(out).type.shape};
  if (const std::optional<std::vector<int>>& axes = matrices.window_axes) {
    const auto arrange = [c, types = convolution_types(graph, node), axes = *axes](GraphBuilder& builder,
                                                                                   NodeId source) {
      return as_windows(builder, source, c, types, axes);
    };
    product.windows = {nodes.x, {base_of(graph, nodes.x)}, arrange, "copy_windows"};
  }
  return product;
}

}  // namespace

bool is_blas_product(const Dataflow& flow, NodeId node) {
  const Op op = flow.graph[node].op;
  return op == Op::Matmul || (op == Op::Convolution && flow.is_rewritten(node, kConvolutionAsMatmul));
}

BlasProduct blas_product(const Graph& graph, NodeId node) {
  const Node& own = graph[node];
  if (own.op == Op::Convolution) return convolution_product(graph, node);
  return {matrix_of(graph, own.inputs[0]), matrix_of(graph, own.inputs[1]), own.type.shape};
}

}  // namespace fusescope
