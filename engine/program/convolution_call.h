#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/graph/convolution.h"
#include "engine/program/tensor_ref.h"

namespace fusescope {

/// Writes the one of x, w and y that `convolution` names. All three are dense, and have one float type.
struct ConvolutionCall {
  Convolution convolution;
  TensorRef x;
  TensorRef w;
  TensorRef y;
  std::optional<int> engine;  ///< Which of cuDNN's candidates runs it; empty for its first.
  bool by_library = true;     ///< Otherwise generated kernels run it, even where there is cuDNN.

  // y = relu(convolution + bias + addend). Only for a channels-last y, in one group.
  std::optional<TensorRef> bias;    ///< One element for each channel.
  std::optional<TensorRef> addend;  ///< It lies as y does.
  bool relu = false;

  bool has_epilogue() const { return bias || addend || relu; }
  std::string key() const;
  std::vector<TensorRef*> tensors();
};

}  // namespace fusescope
