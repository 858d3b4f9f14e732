#pragma once

#include "app/gui/layout/geometry.h"
#include "app/gui/panels/frame.h"

namespace fusescope::gui {

/// The selection's facts and decisions; with no selection, the schedule and the plan's notes.
void draw_inspector(const Frame& frame, Rect area);

}  // namespace fusescope::gui
