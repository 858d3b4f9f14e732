#pragma once

#include <optional>

#include "engine/graph/graph.h"

namespace fusescope {

/// A node's elements as a strided window on the storage of the node under its views.
struct StridedView {
  NodeId base{};
  std::int64_t offset = 0;  ///< In elements.
  TensorType type;
};

/// The layout of a node that is not a view when it is in memory: an input's own strides, and for the rest a
/// dense buffer in the axis order of the node's type.
TensorType stored_type(const Node& node);

/// Empty when no strides describe the node: it is flipped, or reshaped across a gap or a transposition.
/// A node that is not a view is its own base. A Wait changes nothing.
std::optional<StridedView> strided_view(const Graph& graph, NodeId node);

/// The layout of the view `view`, given that of its operand. Empty in the same cases.
std::optional<StridedView> apply_view(const Node& view, StridedView operand);

/// The type that the node `view` has on an operand of this type: its strides if it has any, else dense.
TensorType view_type(const Node& view, const TensorType& operand);

/// Whether two types of one shape put each element in the same place.
bool lie_alike(const TensorType& a, const TensorType& b);

/// Whether the elements lie in row-major order without gaps.
bool is_row_major(const TensorType& type);

/// Whether a BLAS can take the last two axes as a matrix: one has stride 1, and the other's stride is at
/// least that one's size. The stride of an axis of size 1 is never used, so it may be anything.
bool is_blas_matrix(const TensorType& type);

}  // namespace fusescope
