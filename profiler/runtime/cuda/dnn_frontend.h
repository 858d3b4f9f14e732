#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "profiler/runtime/cuda/dnn_problem.h"

struct cudnnContext;

namespace fusescope {

/// A problem with its engine chosen and compiled.
class DnnPlan {
 public:
  virtual ~DnnPlan() = default;

  virtual std::int64_t workspace_bytes() const = 0;
  /// For `restore_dnn_plan`. Empty when cuDNN cannot save this engine.
  virtual std::optional<std::string> save() const = 0;
  /// On the handle's stream. `tensors` are in the problem's order. Throws DeviceError.
  virtual void enqueue(cudnnContext* handle, std::span<std::byte* const> tensors,
                       std::byte* workspace) const = 0;
};

struct DnnAnswer {
  std::shared_ptr<const DnnPlan> plan;  ///< Null when cuDNN refuses, or `engine` is past its candidates.
  std::string refusal;
  int candidates = 0;
  bool cached = false;
  double milliseconds = 0;
};

/// These can take seconds, and may run on several threads with a handle each. A plan needs its handle to
/// outlive it, and runs on any handle of that GPU.
DnnAnswer build_dnn_plan(cudnnContext* handle, const DnnProblem& problem);
/// Null when cuDNN does not accept `saved`.
std::shared_ptr<const DnnPlan> restore_dnn_plan(cudnnContext* handle, const DnnProblem& problem,
                                                std::string_view saved);

/// Changes when a problem may get another plan from the same cuDNN.
std::string dnn_frontend_version();

}  // namespace fusescope
