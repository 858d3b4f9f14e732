// A run's results and data files: comparing with one, and making one.
#pragma once

#include <string>
#include <vector>

#include "profiler/check/results.h"
#include "profiler/data/inputs.h"

namespace fusescope {

/// Adds to `report` a comparison for each result in the inputs' data file. One that cannot be compared gets a
/// note instead, and makes the status Partial.
void compare_with_data(Device& device, const Graph& graph, const Inputs& inputs,
                       const std::vector<Result>& results, CheckReport& report);

/// The inputs and results as a safetensors file's content.
std::string saved_data(Device& device, const Graph& graph, const Inputs& inputs,
                       const std::vector<Result>& results);

}  // namespace fusescope
