#include "profiler/runtime/common/generated_call.h"
#include "profiler/runtime/emulator/runtime.h"

namespace fusescope {

template <>
std::unique_ptr<LoadedLaunch> load_call(EmulatorRuntime& runtime, const Graph& /*graph*/,
                                        const Launch& launch, const AttentionCall& call,
                                        const Addresses& /*placeholders*/) {
  return load_generated(runtime, Target{}, launch, call);
}

template <>
std::unique_ptr<LoadedLaunch> load_call(EmulatorRuntime& runtime, const Graph& /*graph*/,
                                        const Launch& launch, const ConvolutionCall& call,
                                        const Addresses& /*placeholders*/) {
  return load_generated(runtime, Target{}, launch, call);
}

}  // namespace fusescope
