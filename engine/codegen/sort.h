#pragma once

#include "engine/codegen/writer.h"
#include "engine/memory/lifetimes.h"

namespace fusescope {

/// Writes the kernel of a Sort node, and returns it without its source.
KernelCall write_sort(Writer& out, const Graph& graph, NodeId sort, const Lifetimes& lifetimes);

}  // namespace fusescope
