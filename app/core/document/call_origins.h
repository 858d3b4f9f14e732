#pragma once

#include "engine/inductor/record.h"

namespace fusescope {

/// Gives the graph's calls the modules and the lines that `capture` left in the record's folder. A file that
/// cannot be read becomes one of the record's notes.
void read_call_origins(Graph& graph, inductor::Record& record);

}  // namespace fusescope
