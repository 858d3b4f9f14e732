#pragma once

#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// What holds each kernel back, ranked by the time that could be won, and the selected one's counters.
class ProfilePanel {
 public:
  void draw(const Frame& frame, Rect strip, Rect area);

 private:
  void draw_ranking(const Frame& frame, const Diagnosis& shown, Rect area);

  std::optional<int> revealed_;  ///< The launch that the list last scrolled to.
};

}  // namespace fusescope::gui
