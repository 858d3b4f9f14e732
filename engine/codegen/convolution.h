#pragma once

#include "engine/program/convolution_call.h"

namespace fusescope {

/// Whether kernels_for() takes the call's channels one by one, rather than as a matrix product.
bool has_depthwise_kernels(const ConvolutionCall& call);

}  // namespace fusescope
