#pragma once

#include <string_view>

#include "app/gui/widgets/paint.h"

namespace fusescope::gui {

/// A small window that hangs from `anchor` until a click lands elsewhere. Draw into it while it is true.
class Dropdown {
 public:
  /// `open` opens it. `width` is before px().
  Dropdown(const char* id, bool open, Rect anchor, float width);
  ~Dropdown();
  Dropdown(const Dropdown&) = delete;
  Dropdown& operator=(const Dropdown&) = delete;

  explicit operator bool() const { return is_open_; }

 private:
  bool is_open_ = false;
};

/// A row of a Dropdown, which a click closes.
bool dropdown_item(std::string_view label, std::string_view detail, bool chosen);

/// A button that shows the current choice and a caret.
bool dropdown_button(const char* id, Rect area, std::string_view label);
float dropdown_button_width(std::string_view label);

}  // namespace fusescope::gui
