#pragma once

#include "app/gui/model/memory_map.h"
#include "app/gui/model/residency.h"
#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// The buffers as boxes over launch order and address, under the curve of live bytes.
class MemoryPlot {
 public:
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

  void draw(const Frame& frame, const MemoryMap& map, const Residency& residency, Rect area);

  void fit() { launches_ = addresses_ = {}; }
  bool is_fitted() const { return launches_.width == 1 && addresses_.width == 1; }

 private:
  void follow_mouse(const Frame& frame, const MemoryMap& map, Rect boxes);
  void follow_focus(const Frame& frame, const MemoryMap& map, Rect boxes);

  Span launches_;
  Span addresses_;
  std::optional<BufferId> revealed_;
};

}  // namespace fusescope::gui
