#pragma once

#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// A row at the top of `area`, which it shortens: the kernel's file, and how it did against the generated
/// one.
void draw_own_kernel_bar(const Frame& frame, const OwnKernel& kernel, Rect& area);

}  // namespace fusescope::gui
