#pragma once

#include "app/gui/panels/frame.h"

namespace fusescope::gui {

/// Whether the graph is a forward or a backward whose other half was found.
bool has_saved_tensors(const Frame& frame);

/// The tensors saved for backward, ranked by bytes, beside the forward's lines ranked by what they save.
void draw_saved_tensors(const Frame& frame, Rect area);

}  // namespace fusescope::gui
