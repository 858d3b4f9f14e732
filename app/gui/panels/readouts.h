#pragma once

#include <string>
#include <vector>

#include "app/gui/panels/frame.h"
#include "app/gui/panels/styles.h"

namespace fusescope::gui {

/// A figure under its caption.
struct Readout {
  std::string caption;
  std::string value;
  Colour colour = palette.text;
  Label change;
  std::string details;
  float usual_width = 0;  ///< Where there is room, so that its neighbours stay put when it changes.
  void (*menu)(const Frame&, bool open, Rect anchor) = nullptr;
  bool opens_menu = false;
  bool optional = false;  ///< Those are left out, last first, where there is no room for all.
};

/// Side by side, from the left of a top bar's `area`.
void draw_readouts(const Frame& frame, std::vector<Readout> readouts, Rect area);

}  // namespace fusescope::gui
