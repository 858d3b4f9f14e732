#pragma once

#include "engine/import/common/symbols.h"
#include "engine/inductor/saved.h"
#include "engine/inductor/sources.h"

namespace fusescope::inductor {

/// Follows the wrapper's names through call(), as Python's reference counts would. `record` must have its
/// steps, reuses, holdings and donations. `saved` are a backward's saved tensors, if they are known.
MemoryPlan plan_memory(const Graph& graph, const std::vector<Symbol>& symbols, const Sources& sources,
                       const Record& record, const std::vector<SavedTensor>& saved);

}  // namespace fusescope::inductor
