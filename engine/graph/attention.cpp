#include "engine/graph/attention.h"

#include <algorithm>

#include "engine/graph/inference.h"

namespace fusescope {
namespace {

std::vector<NodeId*> operand_fields(AttentionArguments& arguments) {
  std::vector<NodeId*> fields{&arguments.query, &arguments.key, &arguments.value};
  if (arguments.mask) fields.push_back(&*arguments.mask);
  if (std::optional<AttentionBackward>& saved = arguments.backward) {
    fields.insert(fields.end(), {&saved->grad_output, &saved->output, &saved->log_sum_exp});
    if (saved->seed) fields.push_back(&*saved->seed);
  }
  return fields;
}

}  // namespace

std::vector<NodeId> operands_of(const AttentionArguments& arguments) {
  AttentionArguments copy = arguments;
  std::vector<NodeId> operands;
  for (const NodeId* field : operand_fields(copy)) operands.push_back(*field);
  return operands;
}

std::vector<NodeId*> nodes_in(Composite& composite) {
  std::vector<NodeId*> fields = operand_fields(composite.arguments);
  for (std::optional<NodeId>& result : composite.results) {
    if (result) fields.push_back(&*result);
  }
  return fields;
}

std::optional<Composite> renumbered(Composite composite,
                                    const std::function<std::optional<NodeId>(NodeId)>& id_of) {
  for (NodeId* field : operand_fields(composite.arguments)) {
    const std::optional<NodeId> id = id_of(*field);
    if (!id) return std::nullopt;
    *field = *id;
  }
  for (std::optional<NodeId>& result : composite.results) {
    if (result) result = id_of(*result);
  }
  return composite;
}

Shape batch_shape(const Graph& graph, const AttentionArguments& arguments) {
  Shape batch;
  for (const NodeId operand : {arguments.query, arguments.key, arguments.value}) {
    const Shape& shape = graph[operand].type.shape;
    if (shape.size() > 3) batch = broadcast_shapes(batch, Shape(shape.begin(), shape.end() - 3));
  }
  return batch;
}

std::optional<TensorType> with_one_batch_axis(const TensorType& type, const Shape& batch) {
  const std::size_t rank = batch.size() + 3;
  if (type.shape.size() > rank) return std::nullopt;
  Shape shape = type.shape;
  Shape strides = type.strides;
  strides.insert(strides.begin(), rank - shape.size(), element_count(shape));
  shape.insert(shape.begin(), rank - shape.size(), 1);

  std::int64_t count = 1;
  std::int64_t stride = element_count(shape);
  for (std::size_t axis = batch.size(); axis-- > 0;) {
    if (shape[axis] != 1 && shape[axis] != batch[axis]) return std::nullopt;
    if (batch[axis] == 1) continue;
    const std::int64_t own = shape[axis] == 1 ? 0 : strides[axis];
    if (count == 1) stride = own;
    if (own != stride * count) return std::nullopt;
    count *= batch[axis];
  }
  return TensorType{type.dtype,
                    {count, shape[rank - 3], shape[rank - 2], shape[rank - 1]},
                    {stride, strides[rank - 3], strides[rank - 2], shape.back() == 1 ? 1 : strides.back()}};
}

bool has_aligned_rows(const TensorType& type, std::int64_t offset) {
  for (std::size_t axis = 0; axis + 1 < type.shape.size(); ++axis) {
    if (type.shape[axis] > 1 && type.strides[axis] % kAttentionAlignment != 0) return false;
  }
  return offset % kAttentionAlignment == 0;
}

}  // namespace fusescope
