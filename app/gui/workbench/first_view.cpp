#include "app/gui/workbench/first_view.h"

#include <fmt/core.h>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

Theme theme_named(const std::string& name) {
  if (name != "dark" && name != "light")
    throw UserError(fmt::format("--theme takes dark or light, not '{}'", name));
  return name == "dark" ? Theme::Dark : Theme::Light;
}

std::optional<Tab> tab_holding(std::string_view panel) {
  if (panel == "ptx" || panel == "diff") return Tab::Code;
  return panel == "saved" ? Tab::Memory : tab_named(panel);
}

std::optional<Shortcut> shortcut_showing(std::string_view panel) {
  if (panel == "start") return Shortcut::StartScreen;
  if (panel == "step") return Shortcut::Step;
  if (panel == "sizes") return Shortcut::Sizes;
  if (panel == "dialog") return Shortcut::Open;
  if (panel == "help") return Shortcut::Help;
  return std::nullopt;
}

/// Returns false for what is not one of the window's panels, such as a dialog.
bool make_room_for(std::string_view panel, Settings& settings) {
  Shares& shares = settings.shares;
  if (const std::optional<Tab> tab = tab_holding(panel)) {
    settings.tab = *tab;
    shares.bottom = 0.52F;
    shares.bottom_hidden = false;
  } else if (panel == "graph") {
    shares.bottom_hidden = true;
  } else if (panel == "launches") {
    shares.left = 0.3F;
  } else if (panel == "inspector") {
    shares.right = 0.34F;
  } else {
    return false;
  }
  return true;
}

}  // namespace

FirstView choose_first_view(const GuiOptions& options, Settings& settings) {
  if (!options.theme.empty()) settings.theme = theme_named(options.theme);
  const std::string panel = options.panel.empty() && !options.open.kernels.empty() ? "code" : options.panel;
  FirstView view{.node = options.select,
                 .shortcut = shortcut_showing(panel),
                 .names_view = !panel.empty() || !options.select.empty(),
                 .saved_tensors = panel == "saved",
                 .menu = panel == "menu",
                 .device_menu = panel == "device"};
  if (panel == "ptx") view.code = CodePanel::View::Ptx;
  if (panel == "diff") view.code = CodePanel::View::Diff;
  const bool is_panel = make_room_for(panel, settings);
  if (is_panel || panel.empty() || view.shortcut || view.menu || view.device_menu) return view;
  throw UserError(fmt::format(
      "there is no panel '{}'; choose step, graph, launches, inspector, {}, ptx, diff, saved, start, "
      "menu, device, dialog, sizes or help",
      panel, join({kTabNames.begin(), kTabNames.end()}, ", ")));
}

}  // namespace fusescope::gui
