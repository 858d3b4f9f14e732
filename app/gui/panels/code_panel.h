#pragma once

#include "app/gui/layout/geometry.h"
#include "app/gui/panels/frame.h"

namespace fusescope::gui {

/// The selected launch's CUDA C++, with each line linked to the node that it computes.
class CodePanel {
 public:
  /// `strip` is the room beside the tabs, in the current window.
  void draw(const Frame& frame, Rect strip, Rect area);

 private:
  void load(const Frame& frame, int launch);
  void draw_line(const Frame& frame, int index, Rect row);

  std::shared_ptr<const Program> program_;  ///< Owns the text of the lines.
  int launch_ = 0;
  std::vector<std::string_view> lines_;
  std::size_t longest_line_ = 0;
  std::optional<NodeId> revealed_;
};

}  // namespace fusescope::gui
