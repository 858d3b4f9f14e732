#pragma once

#include "engine/codegen/writer.h"
#include "engine/memory/lifetimes.h"

namespace fusescope {

/// Writes a generated task's kernel, and fills in the launch's kernel, listing and summary. It needs the
/// launch's name.
void write_kernel(const Graph& graph, const Task& task, const Lifetimes& lifetimes, Launch& launch);

}  // namespace fusescope
