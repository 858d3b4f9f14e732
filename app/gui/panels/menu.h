#pragma once

#include <string>
#include <vector>

#include "app/gui/model/shortcuts.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// What the user picked from the menu or the start screen in this frame. Usually neither is set.
struct Pick {
  std::optional<Shortcut> shortcut;
  std::optional<std::string> file;
};

/// The button in `area`, and the menu that it opens, as `open` does too.
Pick draw_menu(Rect area, const std::vector<std::string>& recent, bool open);

}  // namespace fusescope::gui
