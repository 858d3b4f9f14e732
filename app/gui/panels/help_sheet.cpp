#include "app/gui/panels/help_sheet.h"

#include <array>
#include <utility>

#include "app/gui/model/shortcuts.h"
#include "app/gui/widgets/modal.h"

namespace fusescope::gui {
namespace {

constexpr float kHelpRowHeight = 24;
constexpr float kHelpRows = 20;  ///< Of the longest column.

constexpr auto kGestures = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Select, in every panel", "click"},
    {"Preview a cut or a fusion", "point at an edge"},
    {"Cut or fuse", "click an edge"},
    {"Why two nodes are apart", "Shift+click"},
    {"Pan", "drag"},
    {"Zoom", "wheel"},
    {"Zoom Memory's launches", "Shift+wheel"},
    {"Zoom Memory's addresses", "Ctrl+wheel"},
    {"Put a divider back", "double-click"},
    {"Open a file of any kind", "drop it"},
});

void help_heading(Rect& column, std::string_view title, float pitch) {
  paint_text(take_top(column, pitch), title, font::kHeading, palette.accent);
}

void help_keys(Rect& column, std::string_view group, float pitch) {
  help_heading(column, group, pitch);
  for (const Binding& binding : bindings()) {
    if (binding.group != group || binding.chord.empty()) continue;
    Rect row = take_top(column, pitch);
    for (const std::string_view chord : {binding.chord, binding.other_chord}) {
      if (chord.empty()) continue;
      const Rect cap = take_right(row, width_of(chord, font::kSmall) + px(16)).grown(-px(2));
      fill(cap, palette.control, px(4));
      paint_text(cap, chord, font::kSmall, palette.text, Align::Centre);
    }
    paint_text(row, binding.label, font::kSmall, palette.text);
  }
  take_top(column, pitch / 2);
}

void help_gestures(Rect& column, float pitch) {
  help_heading(column, "Mouse", pitch);
  for (const auto& [effect, gesture] : kGestures) {
    Rect row = take_top(column, pitch);
    take_right(row, paint_text(row, gesture, font::kSmall, palette.dim, Align::Right) + px(6));
    paint_text(row, effect, font::kSmall, palette.text);
  }
  take_top(column, pitch / 2);
}

}  // namespace

bool draw_help_sheet() {
  const Modal modal(binding_of(Shortcut::Help).label, {920, kHelpRows * kHelpRowHeight});
  Rect area = modal.body();
  const float pitch = area.size().y / kHelpRows;
  const float gap = px(32);
  const float width = (area.size().x - 2 * gap) / 3;
  const auto next_column = [&] {
    const Rect column = take_left(area, width);
    take_left(area, gap);
    return column;
  };
  Rect column = next_column();
  for (const char* group : {"Files", "Decisions"}) help_keys(column, group, pitch);
  column = next_column();
  for (const char* group : {"Graph", "Tabs"}) help_keys(column, group, pitch);
  column = next_column();
  help_gestures(column, pitch);
  for (const char* group : {"Step", "Window"}) help_keys(column, group, pitch);
  return !modal.is_dismissed();
}

}  // namespace fusescope::gui
