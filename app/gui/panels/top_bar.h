#pragma once

#include "app/gui/model/names.h"
#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// The file, the device, the totals with their change, the check, and the buttons.
void draw_top_bar(const Frame& frame, Rect area);

}  // namespace fusescope::gui
