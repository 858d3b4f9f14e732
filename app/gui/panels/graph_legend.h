#pragma once

#include "app/layout/geometry.h"
#include "app/layout/scene.h"

namespace fusescope::gui {

/// Explains the two kinds of edge, and these marks. Where there is no room for every name, the last are left
/// to their tooltips.
void draw_graph_legend(const Marks& marks, Rect area);

}  // namespace fusescope::gui
