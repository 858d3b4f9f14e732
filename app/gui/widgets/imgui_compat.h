#pragma once

#include <imgui.h>

// All that differs between the versions of Dear ImGui that distributions ship, 1.86 to 1.91.
namespace fusescope::gui {

/// A child window with no border that still has the style's padding.
inline void begin_padded_child(const char* id, ImVec2 size, ImGuiWindowFlags flags) {
#if IMGUI_VERSION_NUM >= 19000
  ImGui::BeginChild(id, size, ImGuiChildFlags_AlwaysUseWindowPadding, flags);
#else
  ImGui::BeginChild(id, size, false, flags | ImGuiWindowFlags_AlwaysUseWindowPadding);
#endif
}

/// Tells ImGui that a key went down or up. Before 1.87 keys are numbered by the application.
inline void set_key(ImGuiKey key, bool down) {
#if IMGUI_VERSION_NUM >= 18700
  ImGui::GetIO().AddKeyEvent(key, down);
#else
  ImGui::GetIO().KeyMap[key] = key;
  ImGui::GetIO().KeysDown[key] = down;
#endif
}

inline void set_modifiers(bool ctrl, bool shift) {
#if IMGUI_VERSION_NUM >= 18900
  ImGui::GetIO().AddKeyEvent(ImGuiMod_Ctrl, ctrl);
  ImGui::GetIO().AddKeyEvent(ImGuiMod_Shift, shift);
#else
  ImGui::GetIO().KeyCtrl = ctrl;
  ImGui::GetIO().KeyShift = shift;
#endif
}

/// Makes ImGuiIO::WantCaptureKeyboard true in the next frame.
inline void capture_keyboard() {
#if IMGUI_VERSION_NUM >= 18800
  ImGui::SetNextFrameWantCaptureKeyboard(true);
#else
  ImGui::CaptureKeyboardFromApp(true);
#endif
}

}  // namespace fusescope::gui
