#pragma once

#include <string>
#include <string_view>

#include "app/gui/widgets/paint.h"

namespace fusescope::gui {

enum class Edit : std::uint8_t { None, Changed, Entered, Cancelled };

/// One line of text to edit. With `focus` it takes the keyboard, with the cursor at the end; Enter and Esc
/// give the keyboard back. While it has it, ImGui::IsItemActive() is true, shortcuts are off, and Up and Down
/// are left for key_pressed(). The caller may change `text` at any time.
Edit text_field(const char* id, Rect area, std::string& text, std::string_view placeholder = {},
                bool focus = false);

/// Whether no widget is in use, so that a dialog's field may take the keyboard without spoiling a click.
inline bool keyboard_is_free() {
  return !ImGui::IsAnyItemActive() && !ImGui::IsMouseDown(ImGuiMouseButton_Left);
}

}  // namespace fusescope::gui
