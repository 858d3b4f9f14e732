#pragma once

#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// The strip over a step's graph: which graph it is, where the selection is in the user's code, and the way
/// to each of the selection's launches. `pick` may be null.
void draw_step_trail(const Frame& frame, const step::Report& report, const StepPick* pick, Rect area);

}  // namespace fusescope::gui
