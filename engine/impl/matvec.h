#pragma once

#include "engine/impl/implementation.h"

namespace fusescope {

/// Matmuls of a few rows, as graph/matvec.h describes them. Only the fusion of products offers it a region.
const Implementation& generated_matvec();

/// Whether one such kernel computes the region: its matmuls, and whatever it has before and after them.
bool fits_matvec(const Graph& graph, const Region& region, const Target& target);

}  // namespace fusescope
