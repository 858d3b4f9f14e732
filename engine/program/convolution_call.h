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

  std::string key() const;
  std::vector<TensorRef*> tensors() { return {&x, &w, &y}; }
};

}  // namespace fusescope
