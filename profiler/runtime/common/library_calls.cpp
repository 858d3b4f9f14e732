#include "profiler/runtime/common/library_calls.h"

#include "engine/support/error.h"

namespace fusescope {
namespace {

Matrix matrix_of(const Addresses& addresses, const TensorRef& tensor) {
  const Shape& shape = tensor.type.shape;
  const Shape& strides = tensor.type.strides;
  const std::size_t row_axis = shape.size() - 2;
  Matrix matrix{.data = addresses.of(tensor), .rows = shape[row_axis], .columns = shape.back()};
  if (element_count(shape) == 0) return matrix;
  if (row_axis == 1 && shape[0] > 1) matrix.batch_stride = strides[0];

  // The stride of an axis of size 1 can be anything, but BLAS still checks it.
  const auto try_order = [&](std::size_t outer, std::size_t inner) {
    matrix.row_major = outer == row_axis;
    matrix.leading = shape[outer] == 1 ? shape[inner] : strides[outer];
    return (shape[inner] == 1 || strides[inner] == 1) && matrix.leading >= shape[inner];
  };
  if (try_order(row_axis, row_axis + 1) || try_order(row_axis + 1, row_axis)) return matrix;
  throw InternalError(
      fmt::format("BLAS cannot take a {} with strides {}", to_string(tensor.type), to_string(strides)));
}

std::vector<PeerCopy> peer_copies_of(const Graph& graph, const Node& node, int ranks) {
  const std::int64_t row_bytes = dense_bytes(node.type) / node.type.shape[0];
  std::vector<PeerCopy> copies;
  for (const RowTransfer& each : all_to_all_transfers(graph, node, ranks)) {
    copies.push_back({each.sender, each.receiver, each.from_row * row_bytes, each.to_row * row_bytes,
                      each.rows * row_bytes});
  }
  return copies;
}

void check_reducible(const Node& node, const BoundCollective& call) {
  if (node.op == Op::AllGather || node.op == Op::AllToAll) return;
  if (call.dtype == DType::I16 || call.dtype == DType::U16) {
    throw UserError(fmt::format("'{}' reduces {} values over ranks, which NCCL cannot do", node.name,
                                name_of(call.dtype)));
  }
  if (call.dtype == DType::Bool && call.reduction == Reduction::Mean) {
    throw UserError(fmt::format("'{}' averages bools over ranks, which NCCL cannot do", node.name));
  }
}

}  // namespace

BoundMatmul bind_matmul(const MatmulCall& matmul, const Addresses& addresses) {
  const TensorType& result = matmul.out.type;
  const auto address = [&](const std::optional<TensorRef>& tensor) {
    return tensor ? addresses.of(*tensor) : nullptr;
  };
  const BoundMatmul call{.dtype = matmul.a.type.dtype,
                         .result_dtype = result.dtype,
                         .batch = result.shape.size() == 3 ? result.shape[0] : 1,
                         .a = matrix_of(addresses, matmul.a),
                         .b = matrix_of(addresses, matmul.b),
                         .c = matrix_of(addresses, matmul.out),
                         .bias = address(matmul.bias),
                         .algorithm = matmul.algorithm.value_or(0),
                         .addend = address(matmul.addend),
                         .activation = matmul.activation,
                         .before_activation = address(matmul.before_activation)};
  ensure(call.c.row_major && is_dense(result), "the result of a matmul is not row-major");
  return call;
}

std::vector<BoundCollective> bind_collectives(const CollectiveCall& collective, const Graph& graph, int ranks,
                                              const Addresses& addresses) {
  const std::vector<GroupLayout> groups = lay_out_groups(graph, ranks);
  std::vector<BoundCollective> calls;
  for (const auto& [id, from, to] : collective.transfers) {
    const Node& node = graph[id];
    BoundCollective call{.op = node.op,
                         .reduction = node.reduction,
                         .dtype = node.type.dtype,
                         .from = addresses.of(from),
                         .from_bytes = dense_bytes(from.type),
                         .to = addresses.of(to),
                         .to_bytes = dense_bytes(to.type),
                         .group = groups.at(node.group)};
    if (call.to_bytes == 0) continue;
    if (node.op == Op::AllToAll) call.copies = peer_copies_of(graph, node, call.group.size);
    if (call.dtype == DType::Bool && call.reduction == Reduction::Sum) call.reduction = Reduction::Max;
    if (ranks > 1) check_reducible(node, call);
    calls.push_back(std::move(call));
  }
  return calls;
}

}  // namespace fusescope
