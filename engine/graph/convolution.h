#pragma once

#include <cstdint>

#include "engine/graph/tensor_type.h"

namespace fusescope {

/// Which tensor of y = convolve(x, w) is computed from the other two. A transposed convolution computes x.
enum class ConvolutionResult : std::uint8_t { Output, InputGradient, WeightGradient };

/// y = convolve(x, w), where x is [batch, in, ...], w is [out, in / groups, ...] and y is [batch, out, ...].
/// Each list has an entry for each of the 1 to 3 spatial axes.
struct Convolution {
  ConvolutionResult result = ConvolutionResult::Output;
  Shape stride;
  Shape padding;  ///< Zeros before the axis. The sizes of x and y imply those after it.
  Shape dilation;
  std::int64_t groups = 1;
};

/// A call's arguments as its file has them. The nodes may differ, as thin channels are unfolded.
struct ConvolutionArguments {
  Convolution convolution;
  Shape weight;
};

}  // namespace fusescope
