#pragma once

#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// A card for each of a step's findings. The first are unfolded while there is room, and so is the one last
/// clicked.
class StepFindings {
 public:
  /// `pick` may be null.
  void draw(const Frame& frame, const step::Report& report, const StepPick* pick, Rect area);

 private:
  void draw_card(const Frame& frame, const step::Report& report, int index, bool unfolded, bool chosen);

  int unfolded_ = 0;
  std::optional<int> copied_;  ///< Until the mouse leaves its remedy.
  bool reveal_ = false;
};

}  // namespace fusescope::gui
