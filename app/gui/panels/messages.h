#pragma once

#include "app/gui/layout/geometry.h"
#include "app/workspace/command.h"
#include "app/workspace/snapshot.h"

namespace fusescope::gui {

/// Errors, refusals and notices, floating over the top of `area` until they are dismissed.
void draw_messages(const Snapshot& snapshot, Rect area, std::vector<Command>& commands);

}  // namespace fusescope::gui
