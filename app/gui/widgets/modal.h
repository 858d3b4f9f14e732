#pragma once

#include <string_view>

#include "app/gui/widgets/controls.h"

namespace fusescope::gui {

/// A titled box in the middle of the window. While it is in scope widgets go into it, and all else is dimmed
/// and out of reach of the mouse and the shortcuts.
class Modal {
 public:
  /// `size` is that of the body, before px(). It shrinks to fit the window.
  Modal(std::string_view title, Point size);
  ~Modal() { ImGui::End(); }
  Modal(const Modal&) = delete;
  Modal& operator=(const Modal&) = delete;

  Rect body() const { return body_; }
  /// Whether the user pressed Esc or the close button.
  bool is_dismissed() const { return dismissed_; }

 private:
  Rect body_;
  bool dismissed_ = false;
};

}  // namespace fusescope::gui
