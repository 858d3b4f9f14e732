#pragma once

#include "engine/codegen/writer.h"
#include "engine/memory/lifetimes.h"

namespace fusescope {

/// Writes a generated task's kernel, and fills in the launch's kernel, listing and summary. It needs the
/// launch's name.
void write_kernel(const Graph& graph, const Task& task, const Lifetimes& lifetimes, Launch& launch);

/// Kernels that find their tensors in a table. Each writes its statements and returns the Kernel without its
/// source.
Kernel write_list(Writer& out, const Graph& graph, const Task& task, const Lifetimes& lifetimes);
Kernel write_list_reduction(Writer& out, const Graph& graph, NodeId reduction, const Lifetimes& lifetimes);

/// The threads in each block of a list reduction.
inline constexpr int kListReduceBlock = 256;

}  // namespace fusescope
