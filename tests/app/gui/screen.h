#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/gui/widgets/context.h"
#include "app/gui/widgets/keyboard.h"
#include "app/gui/widgets/transcript.h"

namespace fusescope::gui {

/// ImGui with no window, worked by a simulated mouse and keyboard.
class Screen {
 public:
  static constexpr Point kSize{1280, 800};

  Screen();
  virtual ~Screen() = default;

  /// Draws frames until all that was asked for is on show.
  void settle();
  /// Draws one frame, without waiting for anything.
  void frame();

  /// For what starts a job that does not end by itself.
  void click_without_settling(std::string_view label);

  // These settle afterwards.
  void click(Point at);
  void click(std::string_view label) { click(position_of(label)); }
  void shift_click(Point at);
  void double_click(Point at);
  void hover(Point at);
  /// A chord as Keyboard writes it: "Ctrl+Z", "Enter", "Down". Plain letters are typed.
  void press(const std::string& chord);
  /// With no pause between the keys. A line break is Enter.
  void type(std::string_view text);
  void drag(Point from, Point to);
  void scroll(Point at, float notches);

  /// Where the last frame drew exactly this text, an icon before it aside, in the order of drawing.
  std::vector<Rect> find(std::string_view label) const;
  /// The middle of the last of them. Throws, with all that is on show, if there is none.
  Point position_of(std::string_view label) const;
  /// All the text of the last frame, a line for each piece.
  std::string text() const;
  bool shows(std::string_view part) const { return text().find(part) != std::string::npos; }

 private:
  virtual void draw(std::string_view chord) = 0;
  /// Returns once the work that frames have asked for is done.
  virtual void finish_work() {}

  /// Lets a second of ImGui's time pass, so that two clicks are not a double one.
  void pause();
  void set_mouse(Point at, bool down);

  Context context_;
  Keyboard keyboard_;
  Transcript transcript_;
};

}  // namespace fusescope::gui
