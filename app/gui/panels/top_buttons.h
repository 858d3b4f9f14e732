#pragma once

#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// From Pin to Tune. They take their room from the right of `bar`.
void draw_top_buttons(const Frame& frame, Rect& bar);

}  // namespace fusescope::gui
