#pragma once

#include <optional>

#include "app/gui/model/roofline.h"
#include "app/gui/model/span.h"
#include "app/gui/model/tints.h"
#include "app/gui/widgets/paint.h"

namespace fusescope::gui {

/// A disc, a ring and a diamond.
enum class RoofMarker : std::uint8_t { Measured, Estimate, Baseline };

void paint_roof_marker(Point at, Colour colour, RoofMarker marker);

/// The part of the plot that is in view.
struct RoofView {
  Span across;
  Span up;
};

/// What is under the mouse.
struct RoofPick {
  int point = 0;
  bool of_baseline = false;
  bool clicked = false;
};

/// The points under their roofs, on logarithmic axes. One must have a place. `selected` is one of
/// Roofline::points. Unless `on_gpu`, the bandwidth is called an assumption.
std::optional<RoofPick> draw_roofline_plot(const Roofline& roofline, const Tints& tints,
                                           std::optional<int> selected, bool on_gpu, RoofView& view,
                                           Rect area);

}  // namespace fusescope::gui
