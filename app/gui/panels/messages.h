#pragma once

#include "app/gui/panels/fault_quote.h"
#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// Errors, refusals and notices, floating over the top of `area` until they are dismissed.
void draw_messages(const Snapshot& snapshot, Rect area, FaultQuote& quote, std::vector<Command>& commands);

/// The newest message about `topic`, if there is one, on a line taken from the bottom of `area`.
void draw_message_about(const Frame& frame, Message::Topic topic, Rect& area);

}  // namespace fusescope::gui
