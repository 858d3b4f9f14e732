#include "engine/codegen/call_kernels.h"
#include "engine/support/error.h"

namespace fusescope {

CallKernels kernels_for(const AttentionCall& /*call*/, const Target& /*target*/) {
  throw InternalError("no kernel is written for attention");
}

}  // namespace fusescope
