#include "app/gui/panels/launches_panel.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numeric>

#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"
#include "app/workspace/shared/own_kernel.h"

namespace fusescope::gui {
namespace {

constexpr float kOneLineWidth = 430;
constexpr float kTwoLineHeight = 40;

struct LaunchColumn {
  enum : std::uint8_t { Number, Name, Time, Limit, Registers, Change, Bar, Traffic, Count };
};

using LaunchCells = std::array<Rect, LaunchColumn::Count>;

/// What the rows share.
struct LaunchLayout {
  bool one_line = false;
  bool has_limits = false;
  bool has_registers = false;
  float number_width = 0;
  double longest_us = 1e-9;

  float height() const { return std::round(px(one_line ? kTableRowHeight : kTwoLineHeight)); }
};

LaunchLayout launch_layout(const Figures& figures, float width) {
  LaunchLayout layout{.one_line = width >= px(kOneLineWidth)};
  for (const LaunchFigures& each : figures.launches) {
    layout.has_limits = layout.has_limits || each.limit_share;
    layout.has_registers = layout.has_registers || each.registers;
    layout.longest_us = std::max(layout.longest_us, each.time_us.value_or(0));
  }
  layout.number_width =
      px(12) + width_of(std::string(std::to_string(figures.launches.size()).size(), '0'), font::kHeading);
  return layout;
}

LaunchCells launch_cells(const LaunchLayout& layout, Rect row) {
  LaunchCells cells;
  take_right(row, px(4));
  if (!layout.one_line) take_top(row, px(2));
  Rect first = layout.one_line ? row : take_top(row, px(18));
  cells[LaunchColumn::Number] = take_left(first, layout.number_width + px(4));
  take_left(first, px(8));
  Rect second{{first.min.x, row.min.y}, row.max};
  const Rect underline = take_top(second, px(4));
  Rect& figures = layout.one_line ? first : second;
  cells[LaunchColumn::Change] = take_right(figures, px(54));
  cells[LaunchColumn::Registers] = take_right(figures, layout.has_registers ? px(38) : 0);
  cells[LaunchColumn::Limit] = take_right(figures, layout.has_limits ? px(42) : 0);
  cells[LaunchColumn::Time] = take_right(first, px(62));
  cells[LaunchColumn::Bar] = layout.one_line ? take_right(first, 0.28F * first.size().x) : underline;
  if (!layout.one_line) cells[LaunchColumn::Traffic] = second;
  take_right(first, px(4));
  cells[LaunchColumn::Name] = first;
  return cells;
}

/// A measurement is solid and an estimate is hollow.
void draw_time_bar(Rect cell, double share, Basis basis, Colour colour) {
  const float half = std::min(px(3), cell.size().y / 2);
  Rect track{{cell.min.x, std::round(cell.centre().y - half)},
             {cell.max.x, std::round(cell.centre().y + half)}};
  fill(track, palette.canvas, px(2));
  const Rect bar = take_left(track, std::max(px(3), track.size().x * static_cast<float>(share)));
  if (basis == Basis::Estimate) {
    outline(bar, colour, px(2), 1);
  } else {
    fill(bar, basis == Basis::Stale ? palette.hover : colour, px(2));
  }
}

Label launch_change_label(const LaunchFigures& figures, Basis basis) {
  if (figures.is_new) return {"new", palette.accent};
  return figures.ratio ? time_change_label(*figures.ratio, compare_estimates(*figures.ratio, 1), basis)
                       : Label{};
}

void draw_launch_row(const Frame& frame, const LaunchLayout& layout, int index, Rect row) {
  const Launch& launch = frame.program.launches[index];
  const LaunchFigures& figures = frame.figures.launches[index];
  const Basis basis = frame.figures.basis;
  const bool is_edited = own_kernel_of(frame.snapshot, index) != nullptr;
  if (row_hotspot(row, row, frame.focus.launch == index))
    frame.next_focus = focus_on_launch(frame.program, index);
  if (ImGui::IsItemHovered()) {
    const std::string spills =
        figures.spill_bytes > 0 ? ", and spills " + format_size(figures.spill_bytes) : "";
    tooltip(launch.name,
            fmt::format("{}\nIt moves {}{}.",
                        launch.facts.summary.empty() ? launch.facts.kind : launch.facts.summary,
                        format_size(launch.facts.bytes), spills),
            is_edited ? "These are the generated kernel's figures. Yours are in the Code tab."
                      : figures.fallback);
  }

  const LaunchCells cells = launch_cells(layout, row);
  const auto show = [&](int column, const Label& label, Font font = font::kFine) {
    paint_text(cells[column], label.text, font, label.colour, Align::Right);
  };
  show(LaunchColumn::Number, {std::to_string(index), tint(frame.tints.of(launch))}, font::kHeading);
  paint_name(cells[LaunchColumn::Name], figures.wrong ? with_icon(Icon::Warning, launch.name) : launch.name,
             font::kSmall, figures.wrong ? palette.bad : palette.text);
  if (figures.time_us) {
    show(LaunchColumn::Time, {format_time(*figures.time_us, basis), colour_of(basis)}, font::kSmall);
    draw_time_bar(cells[LaunchColumn::Bar], *figures.time_us / layout.longest_us, basis,
                  tint(frame.tints.of(launch)));
  } else {
    show(LaunchColumn::Time, {!launch.facts.runs ? "opaque" : "not timed", palette.faint});
  }
  const Colour dim = basis == Basis::Stale ? palette.faint : palette.dim;
  if (const Rect cell = cells[LaunchColumn::Traffic]; cell.size().x >= width_of("000.0 MiB", font::kFine))
    paint_text(cell, format_size(launch.facts.bytes), font::kFine, dim);
  if (figures.limit_share) show(LaunchColumn::Limit, {format_share(*figures.limit_share), dim});
  if (const bool spills = figures.spill_bytes > 0; figures.registers)
    show(LaunchColumn::Registers,
         {fmt::format("{}{}", *figures.registers, spills ? "!" : ""), spills ? palette.warning : dim});
  show(LaunchColumn::Change, figures.wrong               ? Label{"wrong", palette.bad}
                             : is_edited                 ? Label{"edited", palette.accent}
                             : !figures.fallback.empty() ? Label{"fallback", palette.warning}
                                                         : launch_change_label(figures, basis));
}

void draw_launches_heading(const Frame& frame, const LaunchLayout& layout, Rect area, SortOrder& order) {
  const Basis basis = frame.figures.basis;
  const Pane pane("launches heading", area, palette.panel, kNoScrolling);
  Rect title = take_top(area, px(kStripHeight - 4));
  take_left(title, px(12));
  take_left(title, paint_text(title, frame.snapshot.step ? "OUR LAUNCHES" : "LAUNCHES", font::kHeading,
                              palette.faint) +
                       px(8));
  paint_text(title,
             basis == Basis::Estimate ? "estimates"
             : basis == Basis::Stale  ? "stale"
                                      : "measured",
             font::kFine,
             basis == Basis::Measured ? palette.dim
             : basis == Basis::Stale  ? palette.warning
                                      : palette.estimate);

  const std::array columns{
      TableColumn{"#"},
      TableColumn{"launch", 0, Align::Left},
      TableColumn{"time"},
      TableColumn{"limit", 0, Align::Right, "How near it comes to this GPU's copy bandwidth"},
      TableColumn{"regs", 0, Align::Right, "Registers of each thread. With ! it spills."},
      TableColumn{"change", 0, Align::Right, "Of a kernel that differs from the baseline's"}};
  fill(take_bottom(area, 1), palette.line);
  take_right(area, ImGui::GetStyle().ScrollbarSize);
  const LaunchCells cells = launch_cells(layout, area);
  const int before = order.column;
  for (int i = 0; i < std::ssize(columns); ++i) column_heading(cells[i], columns[i], i, &order);
  if (order.column != before)
    order.descending =
        order.column != LaunchColumn::Limit && order.column > LaunchColumn::Name;  // the worst first
}

std::optional<double> launch_figure(const LaunchFigures& figures, int column) {
  if (column == LaunchColumn::Time) return figures.time_us;
  if (column == LaunchColumn::Limit) return figures.limit_share;
  if (column == LaunchColumn::Registers) return figures.registers;
  return figures.is_new ? HUGE_VAL : figures.ratio;
}

}  // namespace

std::vector<int> LaunchesPanel::order(const Program& program, const Figures& figures) const {
  std::vector<int> indices(figures.launches.size());
  std::iota(indices.begin(), indices.end(), 0);
  if (order_.column <= LaunchColumn::Name) {
    if (order_.column == LaunchColumn::Name)
      std::ranges::stable_sort(indices, {},
                               [&](int i) -> std::string_view { return program.launches[i].name; });
    if (order_.descending) std::ranges::reverse(indices);
    return indices;
  }
  std::ranges::stable_sort(indices, {}, [&](int i) {
    const std::optional<double> figure = launch_figure(figures.launches[i], order_.column);
    return std::pair(!figure, (order_.descending ? -1 : 1) * figure.value_or(0));
  });
  return indices;
}

void LaunchesPanel::draw(const Frame& frame, Rect area) {
  const LaunchLayout layout = launch_layout(frame.figures, area.size().x);
  draw_launches_heading(frame, layout, take_top(area, px(kStripHeight - 4) + layout.height()), order_);
  const Pane pane("launches", area, palette.panel, kNoPadding);
  if (frame.program.launches.empty()) return hint(area, "This graph needs no kernel.");

  const std::vector<int> indices = order(frame.program, frame.figures);
  if (frame.focus.launch && frame.focus.launch != revealed_)
    reveal_row(static_cast<int>(std::ranges::find(indices, *frame.focus.launch) - indices.begin()),
               layout.height());
  revealed_ = frame.focus.launch;
  const Point size{area.size().x - ImGui::GetStyle().ScrollbarSize, layout.height()};
  for_visible_rows(static_cast<int>(indices.size()), size,
                   [&](int row, Rect place) { draw_launch_row(frame, layout, indices[row], place); });
}

}  // namespace fusescope::gui
