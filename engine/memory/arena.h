#pragma once

#include "engine/memory/lifetimes.h"

namespace fusescope {

/// Gives every buffer its storage and offset, and returns the arena's size. Buffers whose lifetimes do not
/// meet share bytes, in a donated input's storage where they fit and in the arena otherwise.
std::int64_t place_buffers(const Decisions& decisions, IdVector<BufferId, Buffer>& buffers);

}  // namespace fusescope
