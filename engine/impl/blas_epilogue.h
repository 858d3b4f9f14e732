#pragma once

#include "engine/lower/body.h"
#include "engine/program/work.h"

namespace fusescope {

/// activation(product + bias + addend), which is all that cuBLASLt and cuDNN are asked to do to a product.
struct BlasEpilogue {
  NodeId result{};
  std::optional<NodeId> bias;    ///< One row, at the start of this node.
  std::optional<NodeId> addend;  ///< It lies as the result does.
  Activation activation = Activation::None;
  std::optional<NodeId> before_activation;  ///< A second result.
};

/// What an epilogue's body computes, if it is such a function of a product with this many columns. The ops
/// may be in any arrangement that gives the same polynomial.
std::optional<BlasEpilogue> as_blas_epilogue(const Body& body, NodeId product, std::int64_t columns);

}  // namespace fusescope
