#pragma once

#include <optional>

#include "app/gui/model/tabs.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// Draws the tabs at the left of `strip`, and leaves the rest of it to the open panel's buttons. Tabs that do
/// not fit go into a menu. Returns the one that was clicked.
std::optional<Tab> draw_tab_strip(Rect& strip, std::optional<Tab> open);

}  // namespace fusescope::gui
