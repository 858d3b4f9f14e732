#pragma once

#include "engine/program/work.h"

namespace fusescope {

/// Whether kernels_for() takes the call's channels one by one, rather than as a matrix product.
bool has_depthwise_kernels(const ConvolutionCall& call);

/// Applies the call's epilogue to y in place, after a library has written the bare convolution there.
KernelCall epilogue_kernel(const ConvolutionCall& call);

}  // namespace fusescope
