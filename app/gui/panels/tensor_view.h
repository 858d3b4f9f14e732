#pragma once

#include "app/gui/panels/frame.h"

namespace fusescope::gui {

/// At ImGui's cursor: the statistics and heat map of `node`, if it is an intermediate with memory=global.
void draw_tensor_view(const Frame& frame, NodeId node);

}  // namespace fusescope::gui
