#pragma once

#include <string>
#include <vector>

#include "engine/program/target.h"
#include "engine/program/work.h"

namespace fusescope {

/// Generated kernels that compute a call in place of its library: on the emulator, where the library is
/// missing or refuses the call, or by the user's choice.
struct CallKernels {
  /// In order, with no tables. Each one's parameters point to the call's tensors(), then to the workspace.
  std::vector<KernelCall> kernels;
  std::int64_t workspace_bytes = 0;
};

CallKernels kernels_for(const AttentionCall& call, const Target& target);
CallKernels kernels_for(const ConvolutionCall& call, const Target& target);

}  // namespace fusescope
