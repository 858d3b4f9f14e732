#pragma once

#include "engine/codegen/call_kernels.h"

namespace fusescope {

/// For a call with scales, which cuBLASLt takes only on some GPUs and for some sizes.
CallKernels kernels_for(const MatmulCall& call, const Target& target);

}  // namespace fusescope
