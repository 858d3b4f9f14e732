#pragma once

#include "app/gui/panels/frame.h"

// The inspector's controls, drawn at ImGui's cursor.
namespace fusescope::gui {

/// Every decision that bears on the selected node, with its choices.
void draw_decisions(const Frame& frame);

/// What the user has decided so far, each with a button that clears it.
void draw_schedule(const Frame& frame);

/// The workspace's answers for the selection, or null while they are being worked out.
const Selection* answers_for(const Frame& frame);

}  // namespace fusescope::gui
