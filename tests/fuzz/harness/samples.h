#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "tests/support/paths.h"

namespace fusescope::fuzz {

/// The contents of the files in a folder of the source tree whose names have this ending, by name.
std::vector<std::string> contents_in(const std::string& folder, std::string_view ending);

/// It has a node for every decision to bear on.
const Graph& sample_graph();

/// For the parsers that only read files.
const testing::TempDir& scratch_folder();

}  // namespace fusescope::fuzz
