#pragma once

namespace fusescope::gui {

/// Every shortcut, and what the mouse does. Returns whether it stays open.
[[nodiscard]] bool draw_help_sheet();

}  // namespace fusescope::gui
