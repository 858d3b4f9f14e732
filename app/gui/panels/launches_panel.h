#pragma once

#include "app/gui/panels/frame.h"
#include "app/gui/widgets/table.h"

namespace fusescope::gui {

/// The launches, each with its time, its share of the bandwidth limit, its registers and its change from the
/// baseline. A launch takes two lines where the panel is narrow.
class LaunchesPanel {
 public:
  void draw(const Frame& frame, Rect area);

  /// The launches' indices, from the top row down.
  std::vector<int> order(const Program& program, const Figures& figures) const;

 private:
  SortOrder order_;
  std::optional<int> revealed_;
};

}  // namespace fusescope::gui
