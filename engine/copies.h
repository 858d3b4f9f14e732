#pragma once

#include "engine/memory/routes.h"

namespace fusescope {

/// The same tasks, with the copies that results need when they cannot go straight to their place: of a
/// partial write's base before it, of updates into their inputs at the end, and of an all-reduce's operand.
/// `earlier` is null, or what this gave for another schedule.
Tasks with_copies(const Dataflow& flow, const Decisions& decisions, const Target& target, const Tasks& tasks,
                  const Tasks* earlier);

}  // namespace fusescope
