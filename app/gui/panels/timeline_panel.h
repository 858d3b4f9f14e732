#pragma once

#include "app/gui/model/lanes.h"
#include "app/gui/model/span.h"
#include "app/gui/panels/frame.h"
#include "app/gui/widgets/controls.h"

namespace fusescope::gui {

/// One measured run as the GPU recorded it, by rank and stream. It never shows an estimate.
class TimelinePanel {
 public:
  void draw(const Frame& frame, Rect strip, Rect area);

 private:
  void follow_run(const Frame& frame);
  void follow_focus(std::optional<int> launch);
  void draw_strip(const Frame& frame, Rect strip);
  void draw_ranks(const Frame& frame, Rect axis, Rect area);

  std::shared_ptr<const Outcome> run_;
  std::vector<RankLanes> ranks_;
  double end_us_ = 0;
  Span view_;
  std::optional<int> revealed_;
};

}  // namespace fusescope::gui
