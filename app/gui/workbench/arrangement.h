#pragma once

#include "app/gui/model/settings.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// Where the panels are.
struct Arrangement {
  Rect window;
  Rect menu, top, left, centre, right, bottom;
  Rect left_gap, right_gap, bottom_gap;
};

Arrangement arrange(Rect window, const Shares& shares);

/// The shares of the window that a step's summary and its lists take.
struct StepShares {
  float summary = 0.33F;
  float lists = 0.46F;
};

/// For a step: the summary is `left`, the lists are `right`, and `bottom` is the strip between them and the
/// graph.
Arrangement arrange_step(Rect window, const StepShares& shares);
void drag_step_splitters(const Arrangement& areas, StepShares& shares);

/// Draws the handles between the panels. A drag moves one, and a double click puts it back.
void drag_splitters(const Arrangement& areas, Shares& shares);

}  // namespace fusescope::gui
