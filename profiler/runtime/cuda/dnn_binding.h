#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/program/attention_call.h"
#include "engine/program/convolution_call.h"
#include "profiler/runtime/common/loaded_launch.h"
#include "profiler/runtime/cuda/dnn_problem.h"

namespace fusescope {

/// A call's problem, and where the problem's tensors lie.
struct DnnBinding {
  DnnProblem problem;
  /// One for each tensor. cuDNN writes every gradient, so those that the graph does not take get an offset in
  /// the workspace.
  std::vector<std::variant<TensorRef, std::int64_t>> places;
  std::int64_t unused_bytes = 0;  ///< Of those gradients. The engine's part of the workspace follows.
  std::string refusal;            ///< Set for a call that cuDNN cannot be given, or would get wrong.

  std::vector<std::byte*> pointers(const Addresses& addresses) const;
};

DnnBinding bind_to_cudnn(const AttentionCall& call, std::int64_t workspace_bytes);
DnnBinding bind_to_cudnn(const ConvolutionCall& call, std::int64_t workspace_bytes);

}  // namespace fusescope
