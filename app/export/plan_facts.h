#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/program.h"

// What the CUDA program and the PyTorch module both need to know of a plan.
namespace fusescope::exporting {

/// For each launch, the first that has the same kernel, so that a model's equal layers are written once.
/// Empty for a launch that runs no kernel of ours.
std::vector<std::optional<int>> kernel_owners(const Program& program);

/// The bytes that the model's file gives a small input, or none. Large weights are not exported.
std::string_view constant_data(const Graph& graph, NodeId input);

}  // namespace fusescope::exporting
