#include "engine/graph/layout.h"

#include <algorithm>

namespace fusescope {
namespace {

// PyTorch's rule: each run of axes that is contiguous in itself can be cut into new axes freely, and no new
// axis may span two runs.
std::optional<Shape> reshaped_strides(const TensorType& from, const Shape& shape) {
  if (element_count(shape) <= 1) return contiguous(from.dtype, shape).strides;
  struct Run {
    std::int64_t size, stride;
  };
  std::vector<Run> runs;
  for (std::size_t axis = 0; axis < from.shape.size(); ++axis) {
    const Run next{from.shape[axis], from.strides[axis]};
    if (next.size == 1) continue;
    if (!runs.empty() && runs.back().stride == next.size * next.stride) {
      runs.back() = {runs.back().size * next.size, next.stride};
    } else {
      runs.push_back(next);
    }
  }
  Shape strides(shape.size());
  Run left{1, runs.back().stride};
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (left.size == 1 && shape[axis] != 1) {
      left = runs.back();
      runs.pop_back();
    }
    if (left.size % shape[axis] != 0) return std::nullopt;
    strides[axis] = left.stride;
    left = {left.size / shape[axis], left.stride * shape[axis]};
  }
  return strides;
}

Shape expanded_strides(const TensorType& from, const Shape& shape) {
  Shape strides(shape.size(), 0);
  const std::size_t added = shape.size() - from.shape.size();
  for (std::size_t axis = 0; axis < from.shape.size(); ++axis) {
    if (from.shape[axis] == shape[added + axis]) strides[added + axis] = from.strides[axis];
  }
  return strides;
}

}  // namespace

TensorType stored_type(const Node& node) {
  if (node.op == Op::Input || node.op == Op::Update || node.overwrites) return node.type;
  return dense(node.type.dtype, node.type.shape, axis_order(node.type));
}

std::optional<StridedView> apply_view(const Node& view, StridedView operand) {
  const TensorType from = operand.type;
  Shape& strides = operand.type.strides;
  operand.type.shape = view.type.shape;
  switch (view.op) {
    case Op::Reshape: {
      const std::optional<Shape> reshaped = reshaped_strides(from, view.type.shape);
      if (!reshaped) return std::nullopt;
      strides = *reshaped;
      break;
    }
    case Op::Permute:
      std::ranges::transform(view.axes, strides.begin(), [&](int axis) { return from.strides[axis]; });
      break;
    case Op::Expand: strides = expanded_strides(from, view.type.shape); break;
    case Op::Slice:
      operand.offset += view.start * strides[view.axes[0]];
      strides[view.axes[0]] *= view.step;
      break;
    case Op::Flip: return std::nullopt;
    default: break;
  }
  if (element_count(view.type) == 0) operand.offset = 0;  // never past the end of the storage
  return operand;
}

TensorType view_type(const Node& view, const TensorType& operand) {
  if (const std::optional<StridedView> window = apply_view(view, {.type = operand})) return window->type;
  return view.op == Op::Flip ? dense(operand.dtype, operand.shape, axis_order(operand))
                             : contiguous(operand.dtype, view.type.shape);
}

std::optional<StridedView> strided_view(const Graph& graph, NodeId node) {
  std::vector<NodeId> views;
  for (; is_view(graph[node].op); node = graph[node].inputs[0]) views.push_back(node);
  std::optional<StridedView> window = StridedView{node, 0, stored_type(graph[node])};
  for (auto view = views.rbegin(); view != views.rend() && window; ++view) {
    window = apply_view(graph[*view], *window);
  }
  return window;
}

bool lie_alike(const TensorType& a, const TensorType& b) {
  if (element_count(a) == 0) return true;
  for (std::size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.shape[axis] != 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

bool is_row_major(const TensorType& type) { return lie_alike(type, contiguous(type.dtype, type.shape)); }

bool is_blas_matrix(const TensorType& type) {
  if (element_count(type) == 0) return true;
  const auto runs_along = [&](std::size_t inner, std::size_t outer) {
    return (type.shape[inner] == 1 || type.strides[inner] == 1) &&
           (type.shape[outer] == 1 || type.strides[outer] >= type.shape[inner]);
  };
  const std::size_t last = type.shape.size() - 1;
  return runs_along(last, last - 1) || runs_along(last - 1, last);
}

}  // namespace fusescope
