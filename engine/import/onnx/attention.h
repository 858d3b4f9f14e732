#pragma once

#include <optional>

#include "engine/import/onnx/step.h"

// What ONNX's attention ops share with ONNX Runtime's.

namespace fusescope::onnx {

/// [batch, heads, sequence, size], from that or from [batch, sequence, heads * size]. The attribute
/// `head_count` says how many.
Tensor split_heads(const Step& step, const Tensor& x, std::string_view head_count);
Tensor split_heads(const Step& step, const Tensor& x, std::int64_t heads);
/// The reverse, if the step's first input has its heads joined.
Tensor join_heads(const Step& step, const Tensor& x);

/// `bias`, or zeros of `dtype` if there is none, with -inf where a key is not `visible`.
Tensor hiding(const Step& step, const Tensor& visible, const std::optional<Tensor>& bias, DType dtype);

struct AttentionOperands {
  Tensor query;
  Tensor key;  ///< It and the values may have fewer heads.
  Tensor value;
  std::optional<Tensor> bias;  ///< It is added to the scores.
  double scale = 1;
  double cap = 0;          ///< A soft limit of the scores, or 0.
  bool is_causal = false;  ///< The bias does nothing but hide the keys after each query's own position.
};

/// The result has its heads split.
Tensor attend(const Step& step, const AttentionOperands& operands);

/// x, which has its heads split, with its first `width` elements turned in pairs. `cos` and `sin` have a row
/// for each position of the sequence, and perhaps for each member of the batch.
Tensor rotated(const Step& step, const Tensor& x, const Tensor& cos, const Tensor& sin, std::int64_t width,
               bool interleaved);

}  // namespace fusescope::onnx
