#include "app/gui/widgets/keyboard.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>
#include <utility>

#include "app/gui/widgets/imgui_compat.h"

namespace fusescope::gui {
namespace {

/// A text field takes this long to get the keyboard. What is typed meanwhile would be taken for shortcuts.
constexpr int kFramesToFocus = 3;

/// The keys that ImGui's own widgets read.
constexpr auto kWidgetKeys =
    std::to_array<std::pair<std::string_view, ImGuiKey>>({{"Tab", ImGuiKey_Tab},
                                                          {"Left", ImGuiKey_LeftArrow},
                                                          {"Right", ImGuiKey_RightArrow},
                                                          {"Up", ImGuiKey_UpArrow},
                                                          {"Down", ImGuiKey_DownArrow},
                                                          {"PageUp", ImGuiKey_PageUp},
                                                          {"PageDown", ImGuiKey_PageDown},
                                                          {"Home", ImGuiKey_Home},
                                                          {"End", ImGuiKey_End},
                                                          {"Insert", ImGuiKey_Insert},
                                                          {"Delete", ImGuiKey_Delete},
                                                          {"Backspace", ImGuiKey_Backspace},
                                                          {"Enter", ImGuiKey_Enter},
                                                          {"Esc", ImGuiKey_Escape},
                                                          {"A", ImGuiKey_A},
                                                          {"C", ImGuiKey_C},
                                                          {"V", ImGuiKey_V},
                                                          {"X", ImGuiKey_X},
                                                          {"Y", ImGuiKey_Y},
                                                          {"Z", ImGuiKey_Z}});

bool take_modifier(std::string_view& chord, std::string_view modifier) {
  if (!chord.starts_with(modifier)) return false;
  chord.remove_prefix(modifier.size());
  return true;
}

}  // namespace

void Keyboard::type(unsigned character) {
  const char upper = character < 128 ? static_cast<char>(std::toupper(static_cast<int>(character))) : '\0';
  queue_.push_back({std::string(upper != 0 ? 1 : 0, upper), character});
}

void Keyboard::hold(bool ctrl, bool shift) {
  ctrl_ = ctrl;
  shift_ = shift;
}

std::string Keyboard::feed() {
  for (const auto& [name, key] : kWidgetKeys) set_key(key, false);
  if (resting_ > 0 || queue_.empty()) {
    resting_ = std::max(resting_ - 1, 0);
    set_modifiers(ctrl_, shift_);
    return {};
  }
  Stroke stroke = std::move(queue_.front());
  queue_.pop_front();
  const bool moves_focus =
      stroke.chord.ends_with("Enter") || stroke.chord == "Ctrl+F" || stroke.chord == "Ctrl+O";
  resting_ = moves_focus ? kFramesToFocus : 1;
  std::string_view key = stroke.chord;
  const bool ctrl = take_modifier(key, "Ctrl+");
  set_modifiers(ctrl, take_modifier(key, "Shift+"));
  if (stroke.character != 0) {
    ImGuiIO& io = ImGui::GetIO();
    io.AddInputCharacter(stroke.character);
    for (; io.WantTextInput && !queue_.empty() && queue_.front().character != 0; queue_.pop_front())
      io.AddInputCharacter(queue_.front().character);
  } else {
    for (const auto& [name, known] : kWidgetKeys)
      if (name == key) set_key(known, true);
  }
  return std::move(stroke.chord);
}

}  // namespace fusescope::gui
