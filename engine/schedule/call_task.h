#pragma once

#include "engine/schedule/task.h"

namespace fusescope {

/// The task of a group that is a barrier: a library call, an opaque op, a scan, a scatter or a list
/// reduction.
Task make_call_task(const Dataflow& flow, const Decisions& decisions, const Region& region);

}  // namespace fusescope
