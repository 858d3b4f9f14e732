#pragma once

#include "engine/lower/body.h"

namespace fusescope {

/// The shortest row that a pointwise kernel goes along to keep its vectors whole.
inline constexpr std::int64_t kShortestRow = 48;

/// Gives a body with no reduction rows and columns where that makes its accesses wider: for a tiled kernel if
/// a tensor is transposed, and for a row kernel if rows start misaligned.
Body choose_pointwise_loops(const Graph& graph, Body body);

/// Whether `width` rows from an aligned one have neighbouring addresses, the first of them aligned.
bool runs_down_rows(const Body& body, const Index& address, int width);

/// Whether neighbouring columns are far apart in memory.
bool is_strided(const Index& address);

}  // namespace fusescope
