#pragma once

#include "app/gui/panels/frame.h"

// What hangs from the top bar's readouts. `open` opens one.
namespace fusescope::gui {

/// Where the workers run, the device, the ranks and the cache mode.
void draw_device_menu(const Frame& frame, bool open, Rect anchor);

/// Every comparison of the latest check, and the data files.
void draw_check_menu(const Frame& frame, bool open, Rect anchor);

}  // namespace fusescope::gui
