#include "tests/app/gui/screen.h"

#include <utility>

#include "app/gui/widgets/paint.h"
#include "engine/support/error.h"

namespace fusescope::gui {

Screen::Screen() { ImGui::GetIO().DisplaySize = to_imgui(kSize); }

void Screen::frame() {
  transcript_.clear();
  const std::string chord = keyboard_.feed();
  ImGui::NewFrame();
  draw(chord);
  ImGui::Render();
}

void Screen::settle() {
  while (keyboard_.is_busy()) frame();
  finish_work();
  frame();
  frame();  // ImGui sizes a new window in its second frame
}

void Screen::set_mouse(Point at, bool down) {
  ImGui::GetIO().MousePos = to_imgui(at);
  ImGui::GetIO().MouseDown[ImGuiMouseButton_Left] = down;
  frame();
}

void Screen::click(Point at) { drag(at, at); }

void Screen::click_without_settling(std::string_view label) {
  const Point at = position_of(label);
  for (const bool down : {false, true, false}) set_mouse(at, down);
}

void Screen::shift_click(Point at) {
  keyboard_.hold(false, true);
  click(at);
  keyboard_.hold(false, false);
}

void Screen::double_click(Point at) {
  pause();
  for (const bool down : {false, true, false, true, false}) set_mouse(at, down);
  settle();
}

void Screen::hover(Point at) {
  set_mouse(at, false);
  settle();
}

void Screen::press(const std::string& chord) {
  keyboard_.press(chord);
  settle();
}

void Screen::type(std::string_view text) {
  for (const char character : text) {
    if (character == '\n') {
      keyboard_.press("Enter");
    } else {
      keyboard_.type(static_cast<unsigned char>(character));
    }
  }
  settle();
}

std::vector<Rect> Screen::find(std::string_view label) const {
  std::vector<Rect> places;
  for (const auto& [text, area] : transcript_.entries()) {
    const std::size_t gap = text.find("  ");
    const bool has_icon = gap <= 3 && (text[0] & 0x80) != 0;
    if (text == label || (has_icon && text.substr(gap + 2) == label)) places.push_back(area);
  }
  return places;
}

Point Screen::position_of(std::string_view label) const {
  const std::vector<Rect> places = find(label);
  ensure(!places.empty(), "'{}' is not on show, among:\n{}", label, text());
  return places.back().centre();
}

std::string Screen::text() const {
  std::string all;
  for (const Transcript::Entry& entry : transcript_.entries()) all += entry.text + '\n';
  return all;
}

void Screen::pause() {
  const float step = std::exchange(ImGui::GetIO().DeltaTime, 1.0F);
  frame();
  ImGui::GetIO().DeltaTime = step;
}

void Screen::drag(Point from, Point to) {
  pause();
  set_mouse(from, false);
  set_mouse(from, true);
  set_mouse(to, true);
  set_mouse(to, false);
  settle();
}

void Screen::scroll(Point at, float notches) {
  set_mouse(at, false);
  ImGui::GetIO().MouseWheel = notches;
  frame();
}

}  // namespace fusescope::gui
