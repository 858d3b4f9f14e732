#pragma once

#include "engine/lower/body.h"

namespace fusescope {

/// If a pointwise body reads a large tensor transposed, gives it rows, along which that tensor is contiguous.
/// Otherwise returns it as it is.
Body tile_if_transposed(const Graph& graph, Body body);

/// Whether `width` rows from an aligned one have neighbouring addresses, the first of them aligned.
bool runs_down_rows(const Body& body, const Index& address, int width);

}  // namespace fusescope
