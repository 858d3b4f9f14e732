#pragma once

#include "app/gui/panels/frame.h"

namespace fusescope::gui {

/// The part of the device menu that says where the workers run, and takes commands that start them elsewhere.
void draw_worker_choices(const Frame& frame);

}  // namespace fusescope::gui
