#pragma once

#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

// The parts of a step's report that are plain lists.
namespace fusescope::gui {

/// What is alive at the peak. `pick` may be null.
void draw_step_memory(const Frame& frame, const step::Report& report, const StepPick* pick, Rect area);

/// A click on a rank makes the report about that one.
void draw_step_ranks(const Frame& frame, const step::Report& report, Rect area);

/// Graph breaks and recompilations.
void draw_step_breaks(const step::Report& report, Rect area);

void draw_step_notes(const step::Report& report, Rect area);

}  // namespace fusescope::gui
