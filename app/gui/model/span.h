#pragma once

namespace fusescope::gui {

/// The part of an axis that is in view, from 0 to 1.
struct Span {
  float start = 0;
  float width = 1;

  /// Scales the width, though not below `least`, about the point at `share` of it.
  void zoom(float factor, float least, float share);
  void pan(float share_of_view);
  /// Pans, if it has to, so that some of the range is in view.
  void reveal(float from, float to);
};

/// The least of 1, 2 and 5 times a power of ten that is at least `least`, which must be positive.
double round_step(double least);

}  // namespace fusescope::gui
