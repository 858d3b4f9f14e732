#pragma once

#include "app/gui/model/memory_map.h"
#include "app/gui/model/span.h"
#include "app/gui/panels/frame.h"
#include "app/gui/widgets/controls.h"
#include "engine/explain/residency.h"

namespace fusescope::gui {

/// The buffers as boxes over launch order and address, under the curve of live bytes.
class MemoryPlot {
 public:
  void draw(const Frame& frame, const MemoryMap& map, const Residency& residency, Rect area);

  void fit() { launches_ = addresses_ = {}; }
  bool is_fitted() const { return launches_.width == 1 && addresses_.width == 1; }

 private:
  void follow_mouse(const Frame& frame, const MemoryMap& map, const PlotMouse& mouse, Rect boxes);
  void follow_focus(const Frame& frame, const MemoryMap& map, Rect boxes);

  Span launches_;
  Span addresses_;
  std::optional<BufferId> revealed_;
};

}  // namespace fusescope::gui
