#pragma once

#include "app/core/options/options.h"
#include "app/gui/model/settings.h"
#include "app/gui/model/shortcuts.h"
#include "app/gui/panels/code_panel.h"

namespace fusescope::gui {

/// What the command line asks the window to show at first.
struct FirstView {
  std::string node;                  ///< To select.
  std::optional<Shortcut> shortcut;  ///< To press.
  CodePanel::View code = CodePanel::View::Cuda;
  bool names_view = false;  ///< So a capture does not open on its step, unless that is the view.
  bool saved_tensors = false;
  bool menu = false;
  bool device_menu = false;
};

/// Reads --theme, --panel and --select. The theme, the tab and the panels' room go into `settings`. Throws
/// UserError for an unknown panel or theme.
[[nodiscard]] FirstView choose_first_view(const GuiOptions& options, Settings& settings);

}  // namespace fusescope::gui
