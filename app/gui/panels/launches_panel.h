#pragma once

#include "app/gui/layout/geometry.h"
#include "app/gui/panels/frame.h"

namespace fusescope::gui {

/// The launches, each with its time, its share of the bandwidth limit and its registers.
class LaunchesPanel {
 public:
  void draw(const Frame& frame, Rect area);

 private:
  void draw_heading(const Frame& frame, Rect area);
  std::vector<int> order(const Figures& figures) const;

  bool slowest_first_ = false;
  std::optional<int> revealed_;
};

}  // namespace fusescope::gui
