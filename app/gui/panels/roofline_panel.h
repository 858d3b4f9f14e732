#pragma once

#include "app/gui/model/roofline.h"
#include "app/gui/panels/frame.h"
#include "app/gui/panels/roofline_plot.h"

namespace fusescope::gui {

/// Each kernel's arithmetic against its bytes and its time, under the GPU's roofs and beside the baseline's.
class RooflinePanel {
 public:
  void draw(const Frame& frame, Rect strip, Rect area);

 private:
  void draw_strip(const Frame& frame, Rect strip);
  void draw_list(const Frame& frame, std::optional<int> selected, Rect area);

  ByteCount wanted_ = ByteCount::Compulsory;
  std::optional<std::uint64_t> revision_;  ///< Of the snapshot that `roofline_` is of.
  Roofline roofline_;
  RoofView view_;
  std::optional<int> revealed_;
};

}  // namespace fusescope::gui
