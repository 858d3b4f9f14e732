#pragma once

#include "app/gui/panels/frame.h"
#include "app/gui/panels/stack_plot.h"
#include "app/gui/widgets/controls.h"

namespace fusescope::gui {

/// Our memory plan and Inductor's side by side, on one scale of bytes.
class MemoryComparison {
 public:
  /// Whether the graph has a plan of Inductor's to show.
  static bool is_possible(const Frame& frame);

  void draw(const Frame& frame, Rect strip, Rect area);

 private:
  void follow_plans(const Frame& frame);

  void follow_mouse(const PlotMouse& mouse, Rect plot);
  StackAxes axes_for(const MemoryStack& stack, Rect plot) const;

  std::shared_ptr<const Program> stacked_;
  MemoryStack ours_;
  MemoryStack theirs_;
  Span steps_;  ///< Both plots pan and zoom together.
  Span bytes_;  ///< From the top.
};

}  // namespace fusescope::gui
