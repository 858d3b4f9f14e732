#pragma once

#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// The file, the device, the totals with their change, the check, and the buttons.
void draw_top_bar(const Frame& frame, Rect area);

/// The last part of a path.
std::string_view file_name(std::string_view path);

/// The graph's file; or its debug folder, since every one of those has the same files.
std::string graph_name(const Snapshot& snapshot);

}  // namespace fusescope::gui
