#include "engine/codegen/call_kernels.h"
#include "engine/support/error.h"

namespace fusescope {

CallKernels kernels_for(const ConvolutionCall& /*call*/, const Target& /*target*/) {
  throw InternalError("no kernel is written for convolution");
}

}  // namespace fusescope
