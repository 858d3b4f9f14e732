#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "app/gui/model/tabs.h"

namespace fusescope::gui {

/// What a key or an item of the menu does.
enum class Shortcut : std::uint8_t {
  Open,
  StartScreen,
  Reload,
  Sizes,
  Save,
  SaveAs,
  LoadSchedule,
  SaveCode,
  ExportCuda,
  ExportTorch,
  ExportPerfetto,
  ExportSvg,
  LoadData,
  SaveResults,
  ImportSweep,
  Quit,
  Undo,
  Redo,
  Run,
  ReadCounters,
  Live,
  Tune,
  Pin,
  Apply,
  Fit,
  Search,
  Collapse,
  ShowViews,
  PyTorchColours,
  Deselect,
  PreviousLaunch,
  NextLaunch,
  Memory,
  Code,
  Sweeps,
  History,
  Suggestions,
  Inductor,
  Profile,
  Timeline,
  Roofline,
  HideTabs,
  Step,
  Theme,
  Larger,
  Smaller,
  Help,
};

struct Binding {
  Shortcut shortcut;
  std::string_view group;
  std::string_view label;
  std::string_view chord;        ///< As Keyboard writes it. Empty for what is only in the menu.
  std::string_view other_chord;  ///< Empty for most.
  std::optional<Tab> tab;        ///< The one that it shows, if that is all that it does.
};

/// The one table behind the keys, the menu and the help sheet, group by group.
std::span<const Binding> bindings();

const Binding& binding_of(Shortcut shortcut);
std::optional<Shortcut> shortcut_for(std::string_view chord);
bool needs_graph(Shortcut shortcut);

}  // namespace fusescope::gui
