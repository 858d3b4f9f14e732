#pragma once

#include "engine/memory/lifetimes.h"

namespace fusescope {

/// Gives every buffer its storage and offset, and returns the arena's size. Buffers whose lifetimes do not
/// meet share bytes. The largest go first, into a donated input's storage where they fit and the arena
/// otherwise.
std::int64_t place_buffers(const Decisions& decisions, IdVector<BufferId, Buffer>& buffers);

}  // namespace fusescope
