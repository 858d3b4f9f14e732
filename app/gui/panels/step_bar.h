#pragma once

#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// The top bar over a step: its headline figures, and whose they are. The snapshot must have a step.
void draw_step_bar(const Frame& frame, Rect area);

/// The tabs that switch between the step and the graph. They take their room from the left of `bar`.
void draw_page_switch(const Frame& frame, bool shows_step, Rect& bar);

/// Opens the dialog that runs the capture's command again. It takes its room from the right of `bar`, and is
/// left out if there is no measured step.
void draw_apply_button(const Frame& frame, std::string_view label, Rect& bar);

bool has_other_graphs(const Snapshot& snapshot);
/// Lists the step's graphs under `anchor`. A click opens one.
void draw_graphs_menu(const Frame& frame, bool open, Rect anchor);

}  // namespace fusescope::gui
