#pragma once

#include <imgui.h>

#include <deque>
#include <string>

namespace fusescope::gui {

/// Hands keystrokes to ImGui in order and one to a frame, so that none is lost to a slow frame. A chord is
/// written as in the help sheet: "F", "?", "Enter", "Down", "Ctrl+Shift+Z".
class Keyboard {
 public:
  /// A key that types nothing, or any key with Ctrl.
  void press(std::string chord) { queue_.push_back({.chord = std::move(chord)}); }
  void type(unsigned character);
  /// The modifiers that are down between keystrokes, for clicks.
  void hold(bool ctrl, bool shift);

  /// Call it before ImGui's NewFrame. Returns the chord of this frame, which is usually empty.
  std::string feed();
  bool is_busy() const { return !queue_.empty() || resting_ > 0; }

 private:
  struct Stroke {
    std::string chord;
    unsigned character = 0;
  };

  std::deque<Stroke> queue_;
  int resting_ = 0;  ///< Frames until the next keystroke. The first of them releases the last one.
  bool ctrl_ = false;
  bool shift_ = false;
};

/// Whether an arrow, Enter, Escape, Tab or the like was pressed for this frame.
inline bool key_pressed(ImGuiKey key) { return ImGui::IsKeyPressed(key, false); }

}  // namespace fusescope::gui
