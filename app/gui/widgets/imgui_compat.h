#pragma once

#include <imgui.h>

// All that differs between the versions of Dear ImGui that distributions ship, 1.86 to 1.91. Keys differ too,
// which is why shortcuts are read from GLFW.
namespace fusescope::gui {

/// A child window with no border that still has the style's padding.
inline void begin_padded_child(const char* id, ImVec2 size, ImGuiWindowFlags flags) {
#if IMGUI_VERSION_NUM >= 19000
  ImGui::BeginChild(id, size, ImGuiChildFlags_AlwaysUseWindowPadding, flags);
#else
  ImGui::BeginChild(id, size, false, flags | ImGuiWindowFlags_AlwaysUseWindowPadding);
#endif
}

}  // namespace fusescope::gui
