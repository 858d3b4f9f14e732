#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/graph/composite.h"
#include "engine/program/tensor_ref.h"

namespace fusescope {

/// softmax(scale * query key^T + mask) value, or its backward. A row whose keys are all hidden gives zeros.
/// Tensors are [batch, heads, length, width] of one float type. cuDNN needs a last stride of 1.
struct AttentionCall {
  /// The results are absent where the graph does not take them.
  struct Backward {
    TensorRef grad_out;
    std::optional<TensorRef> grad_query;
    std::optional<TensorRef> grad_key;
    std::optional<TensorRef> grad_value;
    std::optional<TensorRef> grad_mask;  ///< [batch, heads, queries, keys], each of which may be 1 for a sum.
  };

  TensorRef queries;
  TensorRef keys;  ///< Their heads and the values' divide the queries'.
  TensorRef values;
  /// [batch, heads, queries, keys], with a stride of 0 where it is broadcast: floats of any type to add, or
  /// bools that say which scores count.
  std::optional<TensorRef> mask;
  TensorRef out;                         ///< The forward writes it, and the backward reads it.
  std::optional<TensorRef> log_sum_exp;  ///< Likewise: [batch, heads, queries] in the compute type.
  std::optional<Backward> backward;
  double scale = 1;
  Causal causal = Causal::No;
  std::int64_t window = 0;  ///< As in AttentionArguments.
  double dropout = 0;
  std::int64_t seed = 0;                ///< Of the dropout,
  std::optional<TensorRef> saved_seed;  ///< unless this i64 has it.
  bool by_library = true;               ///< Otherwise generated kernels run it, even where there is cuDNN.

  bool starts_early = false;  ///< As in KernelCall, for those kernels.

  std::string key() const;
  std::vector<TensorRef*> tensors();
};

}  // namespace fusescope
