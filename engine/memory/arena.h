#pragma once

#include "engine/memory/inplace.h"

namespace fusescope {

struct Arena {
  IdVector<BufferId, Buffer> buffers;  ///< Each with what it overwrites, its storage and its offset.
  std::int64_t bytes = 0;
};

/// Buffers whose lifetimes do not meet share bytes. The largest go first, into a donated input's storage
/// where they fit and the arena otherwise. If that leaves gaps, a few other orders are tried. Throws
/// UserError if their sizes could overflow.
Arena place_buffers(const Graph& graph, const Decisions& decisions, const Lifetimes& lifetimes,
                    const Overwrites& overwrites);

}  // namespace fusescope
