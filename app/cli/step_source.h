#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "app/core/options/options.h"
#include "app/core/step/step_report.h"

// What `report` and `diff` share in reading their sources.
namespace fusescope::cli {

/// For a folder, the file of the graph that the options choose in it. Throws UserError.
OpenOptions with_one_graph(OpenOptions options);

/// Throws UserError for a value of --dim that no graph of these reports has a symbol for.
void check_dims_are_used(const std::vector<std::string>& dims,
                         std::initializer_list<const step::Report*> reports);

}  // namespace fusescope::cli
