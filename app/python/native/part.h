#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "engine/knobs/schedule.h"
#include "profiler/runtime/hosted_program.h"

namespace fusescope::backend {

/// The calls of a graph that lie between two of PyTorch's, planned as a graph of their own.
struct Part {
  std::shared_ptr<const Graph> graph;
  std::shared_ptr<const Program> program;
  std::map<DecisionKey, std::string> refusals;  ///< Of the decisions that the program does not follow.
  std::string key;  ///< Equal for parts that run the same code on the same device.
  CallersInputs inputs;
  std::optional<HostedProgram> loaded;
};

/// A known limit, and no fault.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws Unsupported if it cannot all be run, on the tensors that its signature names.
std::unique_ptr<Part> plan_part(std::string_view text, Schedule wanted, const HostGpu& gpu);

}  // namespace fusescope::backend
