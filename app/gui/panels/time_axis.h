#pragma once

#include <vector>

#include "app/gui/model/lanes.h"
#include "app/gui/model/span.h"
#include "app/gui/widgets/controls.h"

// What the timelines of our run and of PyTorch's step have in common.
namespace fusescope::gui {

inline constexpr double kNarrowestViewUs = 1;

/// Where times are, from left to right.
struct TimeScale {
  Rect plot;
  double start_us = 0;
  double width_us = 0;

  /// Far outside the plot, it is only just outside.
  float x(double us) const;
  Rect place(Period period, Rect row) const;
  double step_us() const;
  std::vector<double> ticks() const;
};

void paint_time_axis(const TimeScale& scale, Rect axis);

/// Pans and zooms the view of a run of `length_us`, and scrolls the current window.
void move_view(Span& view, double length_us, const PlotMouse& mouse, Rect plot);

}  // namespace fusescope::gui
