#pragma once

#include <vector>

#include "app/core/step/step_report.h"

namespace fusescope::gui {

/// Bars of one lane that follow one another.
struct Track {
  int lane = 0;
  std::vector<const step::Span*> spans;  ///< By start.
};

/// By lane. A bar that overlaps another, as an op does inside a host's annotation, goes on a further track of
/// its lane. They point into `timeline`.
std::vector<Track> tracks_of(const step::Timeline& timeline);

}  // namespace fusescope::gui
