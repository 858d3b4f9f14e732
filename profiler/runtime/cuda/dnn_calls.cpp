#include "engine/support/error.h"
#include "profiler/runtime/cuda/runtime.h"

namespace fusescope {

template <>
std::unique_ptr<LoadedLaunch> load_call(CudaRuntime& /*runtime*/, const Graph& /*graph*/,
                                        const Launch& /*launch*/, const AttentionCall& /*call*/,
                                        const Addresses& /*placeholders*/) {
  throw InternalError("this call cannot be loaded");
}

template <>
std::unique_ptr<LoadedLaunch> load_call(CudaRuntime& /*runtime*/, const Graph& /*graph*/,
                                        const Launch& /*launch*/, const ConvolutionCall& /*call*/,
                                        const Addresses& /*placeholders*/) {
  throw InternalError("this call cannot be loaded");
}

}  // namespace fusescope
