#pragma once

#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// False until the device is known.
bool lacks_gpu(const Snapshot& snapshot);

/// Fills a panel that has nothing to show on the emulator: `title`, why there is no GPU, and how to get one.
void draw_no_gpu(const Snapshot& snapshot, std::string_view title, Rect area);

}  // namespace fusescope::gui
