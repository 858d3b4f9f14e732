#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/codegen/call_kernels.h"
#include "profiler/runtime/common/kernel_launch.h"

namespace fusescope {

/// A runtime's `load_kernels`.
using KernelLoader = std::function<std::vector<std::unique_ptr<LoadedLaunch>>(std::span<const KernelLaunch>)>;

/// One launch that runs `kernels` in turn, on `tensors` and the workspace.
std::unique_ptr<LoadedLaunch> load_call_kernels(const Launch& launch, std::span<TensorRef* const> tensors,
                                                CallKernels kernels, const KernelLoader& load);

/// Runs a library's call by generated kernels, which are compiled and cached as any others are.
template <typename Runtime, typename Call>
std::unique_ptr<LoadedLaunch> load_generated(Runtime& runtime, const Target& target, const Launch& launch,
                                             Call call) {
  return load_call_kernels(
      launch, call.tensors(), kernels_for(call, target),
      [&](std::span<const KernelLaunch> kernels) { return load_kernels(runtime, kernels); });
}

}  // namespace fusescope
