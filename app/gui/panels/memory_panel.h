#pragma once

#include "app/gui/layout/geometry.h"
#include "app/gui/model/memory_map.h"
#include "app/gui/panels/frame.h"

namespace fusescope::gui {

/// The buffers as boxes over launch order and address, under the curve of live bytes.
class MemoryPanel {
 public:
  /// `strip` is the room beside the tabs, in the current window.
  void draw(const Frame& frame, Rect strip, Rect area);

 private:
  void draw_strip(const Frame& frame, Rect strip);
  void move_view(const Frame& frame, Rect plot);

  std::shared_ptr<const Program> mapped_;
  MemoryMap map_;
  std::optional<bool> all_inputs_;  ///< Empty until the user chooses.
  /// The part of the run that is in view, from 0 to 1.
  float view_start_ = 0;
  float view_width_ = 1;
};

}  // namespace fusescope::gui
