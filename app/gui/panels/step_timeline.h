#pragma once

#include "app/gui/model/span.h"
#include "app/gui/model/step_tracks.h"
#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// One step of the user's run as PyTorch's profiler recorded it: the host, the streams and the allocator.
class StepTimeline {
 public:
  /// `pick` may be null.
  void draw(const Frame& frame, const std::shared_ptr<const step::Report>& report, const StepPick* pick,
            Rect strip, Rect area);

 private:
  void follow_pick(const StepPick* pick);
  void draw_tracks(const Frame& frame, const StepPick* pick, Rect axis, Rect area);

  std::shared_ptr<const step::Report> report_;
  std::vector<Track> tracks_;
  Span view_;
  std::optional<int> revealed_;
};

}  // namespace fusescope::gui
