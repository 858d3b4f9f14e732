#pragma once

#include <array>
#include <optional>
#include <string>

#include "app/gui/layout/geometry.h"

namespace fusescope::gui {

/// What the window shows until a graph is open.
class StartScreen {
 public:
  /// Returns the file that the user asked to open, if any.
  std::optional<std::string> draw(Rect area, bool opening);

 private:
  std::array<char, 4096> path_{};
};

}  // namespace fusescope::gui
