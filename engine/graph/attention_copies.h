#pragma once

#include <optional>

#include "engine/graph/graph.h"

namespace fusescope {

/// Makes the copies around an attention call steps of that call, where nothing else reads them and the call
/// can do without them. It then reads an operand where that lay before it was made contiguous or had its
/// heads repeated, and writes a result straight into the copy that transposes it. No node changes, so the
/// call's decomposition still makes those copies.
void absorb_copies_into_attention(Graph& graph);

/// How a call's result lies in memory, by the call's own axes. An absorbed copy's are in another order.
TensorType written_type(const Graph& graph, NodeId result);

}  // namespace fusescope
