#pragma once

#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// Each change with its effect, newest first. A click goes back to one.
class HistoryPanel {
 public:
  void draw(const Frame& frame, Rect strip, Rect area);

 private:
  std::optional<std::size_t> revealed_;
};

}  // namespace fusescope::gui
