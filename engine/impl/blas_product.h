#pragma once

#include "engine/impl/staging.h"

namespace fusescope {

/// A matmul, or a convolution that is rewritten as one, as the matrices that cuBLASLt is given.
struct BlasProduct {
  struct Matrix {
    std::optional<NodeId> base;  ///< Empty for the copy that `windows` makes.
    std::int64_t offset = 0;
    TensorType type;
  };

  Matrix a;
  Matrix b;
  Shape out;  ///< It is row-major.
  std::optional<Staging> windows;
};

bool is_blas_product(const Dataflow& flow, NodeId node);

/// For such a node.
BlasProduct blas_product(const Graph& graph, NodeId node);

}  // namespace fusescope
