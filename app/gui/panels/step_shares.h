#pragma once

#include "app/core/step/step_report.h"

namespace fusescope::gui {

/// At ImGui's cursor: the step as one bar, of the kinds of work and the causes of idleness, with a line for
/// each.
void draw_step_shares(const step::Report& report);

}  // namespace fusescope::gui
