#pragma once

#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// What each single decision would do, ranked. While it is on show and Live is on, it keeps itself up to
/// date.
class SuggestionsPanel {
 public:
  void draw(const Frame& frame, Rect strip, Rect area);

 private:
  void keep_fresh(const Frame& frame);

  std::shared_ptr<const Program> asked_for_;  ///< Until its first answer is in.
};

}  // namespace fusescope::gui
