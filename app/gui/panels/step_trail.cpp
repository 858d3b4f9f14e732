#include "app/gui/panels/step_trail.h"

#include <fmt/core.h>

#include <cmath>

#include "app/gui/model/names.h"
#include "app/gui/model/step_words.h"
#include "app/gui/panels/step_bar.h"
#include "app/gui/panels/styles.h"
#include "app/gui/widgets/dropdown.h"
#include "app/gui/widgets/table.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr float kLaunchMenuWidth = 620;
constexpr int kLaunchesInMenu = 12;

void draw_launch_menu(const Frame& frame, const step::Report& report, const StepPick& pick, bool open,
                      Rect anchor) {
  const Dropdown menu("launches", open, anchor, kLaunchMenuWidth);
  if (!menu) return;
  const int count = static_cast<int>(pick.work.size());
  const Rect area = next_line(kTableRowHeight * static_cast<float>(std::min(count, kLaunchesInMenu) + 1) + 2);
  TableSpec spec{{{"launch", 0, Align::Left}, {"graph", 170, Align::Left}, {"time", 62}}, count};
  if (open) spec.reveal = pick.at;
  draw_table("list", area, spec, [&](int index, const TableRow& row) {
    const step::Work& work = report.work[pick.work[index]];
    if (row.hotspot(index == pick.at)) frame.requests.pick = turned_to(pick, report, index);
    explain_on_hover(fmt::format("{:.200}", work.name), work.what);
    const std::string place = module_and_line(work.origin);
    Rect cell = row.cell(0);
    if (!place.empty()) take_left(cell, paint_text(cell, place, font::kSmall, palette.text) + px(10));
    paint_text(cell, work.name, font::kSmall, place.empty() ? palette.text : palette.faint);
    row.text(1, work.origin.graph ? report.graphs[*work.origin.graph].title : "none", palette.dim);
    row.text(2, step_time(report, work.time_us), colour_of(basis_of(report)));
  });
  if (frame.requests.pick) ImGui::CloseCurrentPopup();
}

/// It takes its room from the right of `strip`.
void draw_launch_pager(const Frame& frame, const step::Report& report, const StepPick& pick, Rect& strip) {
  const int count = static_cast<int>(pick.work.size());
  if (count < (pick.at ? 2 : 1)) return;
  const auto turn = [&](std::string_view arrow, int to, std::string_view help) {
    if (button(take_right(strip, px(26)), arrow)) frame.requests.pick = turned_to(pick, report, to % count);
    explain_on_hover(help);
    take_right(strip, px(3));
  };
  turn("→", pick.at.value_or(-1) + 1, "The next launch");
  const std::string label =
      pick.at ? fmt::format("Launch {} of {}", *pick.at + 1, count) : counted(count, "launch", "launches");
  // As wide as it can become, so that the arrows stay under the mouse.
  const Rect place =
      take_right(strip, dropdown_button_width(fmt::format("Launch {0} of {0}", count)) + px(4));
  draw_launch_menu(frame, report, pick, dropdown_button("pager", place, label), place);
  take_right(strip, px(3));
  turn("←", pick.at.value_or(0) + count - 1, "The previous launch");
  take_right(strip, px(6));
}

void paint_whereabouts(const step::Report& report, const StepPick& pick, Rect strip) {
  const auto say = [&](std::string_view text, Colour colour) {
    if (!text.empty()) take_left(strip, paint_text(strip, text, font::kSmall, colour) + px(10));
  };
  const step::Origin& origin = pick.origin;
  const step::Work* work = pick.at ? &report.work[*pick.current()] : nullptr;
  hotspot("whereabouts", strip);
  explain_on_hover(fmt::format("{:.200}", work != nullptr ? work->name : pick.title),
                   trim(fmt::format("{}\n{}\n{}", origin.module, origin.source.file, origin.source.code)));
  if (origin.nodes.empty())
    say(work != nullptr && !origin.graph ? "Outside the graphs" : "No nodes", palette.warning);
  if (work != nullptr) say(work->region, palette.text);
  say(origin.module, palette.text);
  say(step::place_of(origin.source), palette.accent);
  say(origin.source.code.empty() ? first_line_of(pick.title) : origin.source.code, palette.dim);
}

}  // namespace

void draw_step_trail(const Frame& frame, const step::Report& report, const StepPick* pick, Rect area) {
  const Pane pane("step trail", area, palette.panel, kNoScrolling);
  Rect strip = area.grown(-px(4));
  take_bottom(strip, -px(3));
  take_left(strip, px(4));
  if (has_other_graphs(frame.snapshot)) {
    const std::string name = graph_name(frame.snapshot);
    const Rect place = take_left(strip, std::min(dropdown_button_width(name), strip.size().x / 3));
    draw_graphs_menu(frame, dropdown_button("graph", place, name), place);
    take_left(strip, px(6));
  }
  take_left(strip, px(4));
  if (pick == nullptr) {
    paint_text(strip, "Click a finding or a row to see its nodes.", font::kSmall, palette.faint);
    return;
  }
  draw_launch_pager(frame, report, *pick, strip);
  paint_whereabouts(report, *pick, strip);
}

}  // namespace fusescope::gui
