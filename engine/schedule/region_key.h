#pragma once

#include <string>

#include "engine/lower/region.h"

namespace fusescope {

/// Equal for regions that differ only in where they are in the graph, as a model's layers do.
std::string region_key(const Graph& graph, const Region& region);

}  // namespace fusescope
