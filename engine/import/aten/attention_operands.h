#pragma once

#include <cstdint>

#include "engine/import/aten/arguments.h"

namespace fusescope::aten {

/// The families of attention ops.
enum class AttentionApi : std::uint8_t {
  Standard,
  Cudnn,
  Flash,  ///< Its causal mask is aligned with the last key, not the first.
  /// These two take and give [batch, length, heads, width].
  LowLevelFlash,
  LowLevelEfficient,
};

struct AttentionOperands : AttentionArguments {
  Operand score_scale;            ///< The scale, even if it is known only at run time.
  bool has_length_first = false;  ///< The op's own tensors have their length before their heads.
};

/// Reads the arguments of an attention op or its backward, in a form that one launch can take from memory. A
/// tensor is copied only if it does not lie so, and bools become a bias only for a call that may suit cuDNN.
AttentionOperands attention_operands(GraphBuilder& builder, const Arguments& arguments, AttentionApi api);

}  // namespace fusescope::aten
