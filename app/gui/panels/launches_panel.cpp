#include "app/gui/panels/launches_panel.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr float kRowHeight = 54;
constexpr Font kSummaryFont{Face::Regular, 13};

/// A measurement is solid and an estimate is hollow.
void draw_time_bar(Rect track, double share, Basis basis, Colour colour) {
  fill(track, colour::kCanvas, px(2));
  const Rect bar = take_left(track, std::max(px(3), track.size().x * static_cast<float>(share)));
  if (basis == Basis::Estimate) {
    outline(bar, colour, px(2), 1);
  } else {
    fill(bar, basis == Basis::Stale ? colour::kHover : colour, px(2));
  }
}

std::string details_of(const Launch& launch, const LaunchFigures& figures) {
  std::string text = format_size(launch.bytes);
  if (launch.kind != LaunchKind::Generated) text += fmt::format(" · {}", name_of(launch.kind));
  if (figures.registers) text += fmt::format(" · {} regs", *figures.registers);
  if (figures.spill_bytes > 0) text += " · spills";
  return text;
}

void draw_row(const Frame& frame, int index, Rect row, double longest) {
  const Launch& launch = frame.program.launches[index];
  const LaunchFigures& figures = frame.figures.launches[index];
  const Basis basis = frame.figures.basis;
  const ScopedId id(index);
  if (hotspot("launch", row)) frame.next_focus = focus_on_launch(frame.program, index);
  explain_on_hover(launch.name, launch.summary);
  if (frame.focus.launch == index || ImGui::IsItemHovered())
    fill(row, frame.focus.launch == index ? mix(colour::kPanel, colour::kChosen, 0.7F) : colour::kBar);

  take_top(row, px(6));
  take_right(row, px(12));
  Rect number = take_left(row, px(38));
  take_right(number, px(8));
  paint_text(take_top(number, px(18)), std::to_string(index), font::kHeading, tint(launch.group),
             Align::Right);

  Rect title = take_top(row, px(18));
  const bool is_timed = figures.time_us && launch.kind != LaunchKind::Opaque;
  const std::string time = is_timed ? format_time(*figures.time_us, basis) : "not timed";
  take_right(title, paint_text(title, time, font::kSmall, is_timed ? colour_of(basis) : colour::kFaint,
                               Align::Right) +
                        px(8));
  paint_name(title, figures.wrong ? with_icon(Icon::Warning, launch.name) : launch.name, {Face::Bold, 14},
             figures.wrong ? colour::kBad : colour::kText);

  take_top(row, px(2));
  const Rect track = take_top(row, px(6));
  if (is_timed) draw_time_bar(track, *figures.time_us / longest, basis, tint(launch.group));

  take_top(row, px(2));
  Rect details = take_top(row, px(15));
  const Colour dim = basis == Basis::Stale ? colour::kFaint : colour::kDim;
  if (figures.limit_share) {
    const std::string share = fmt::format("{:.0f}% of limit", 100 * *figures.limit_share);
    take_right(details, paint_text(details, share, kSummaryFont, dim, Align::Right) + px(6));
  }
  paint_text(details, details_of(launch, figures), kSummaryFont, dim);
}

}  // namespace

std::vector<int> LaunchesPanel::order(const Figures& figures) const {
  std::vector<int> indices(figures.launches.size());
  std::iota(indices.begin(), indices.end(), 0);
  if (slowest_first_)
    std::ranges::stable_sort(indices, std::greater<>(), [&](int i) { return figures.launches[i].time_us; });
  return indices;
}

void LaunchesPanel::draw_heading(const Frame& frame, Rect area) {
  const Pane pane("launches heading", area, colour::kPanel, kNoScrolling);
  take_left(area, px(12));
  take_right(area, px(4));
  const std::string_view label = slowest_first_ ? "slowest first" : "in order";
  if (button(take_right(area, button_width(label, kSummaryFont) + px(8)).grown(-px(4)), label, Look::Flat,
             kSummaryFont))
    slowest_first_ = !slowest_first_;
  explain_on_hover("Sort by launch order or by time");
  take_left(area, paint_text(area, "LAUNCHES", font::kHeading, colour::kFaint) + px(8));
  const Basis basis = frame.figures.basis;
  paint_text(area,
             basis == Basis::Estimate ? "estimates"
             : basis == Basis::Stale  ? "stale"
                                      : "measured",
             kSummaryFont, basis == Basis::Measured ? colour::kDim : colour_of(basis));
}

void LaunchesPanel::draw(const Frame& frame, Rect area) {
  draw_heading(frame, take_top(area, px(kStripHeight)));
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, {0, 0});
  const Pane pane("launches", area, colour::kPanel);
  ImGui::PopStyleVar();
  if (frame.program.launches.empty()) return hint(area, "This graph needs no kernel.");

  const std::vector<int> indices = order(frame.figures);
  const float height = std::round(px(kRowHeight));
  if (frame.focus.launch && frame.focus.launch != revealed_) {
    const float top =
        height * static_cast<float>(std::ranges::find(indices, *frame.focus.launch) - indices.begin());
    ImGui::SetScrollY(std::min(std::max(ImGui::GetScrollY(), top + height - area.size().y), top));
  }
  revealed_ = frame.focus.launch;

  double longest = 1e-9;
  for (const LaunchFigures& figures : frame.figures.launches)
    longest = std::max(longest, figures.time_us.value_or(0));
  const Point size{ImGui::GetContentRegionAvail().x, height};
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, {0, 0});
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(indices.size()), height);
  while (clipper.Step()) {
    for (int row = clipper.DisplayStart; row < clipper.DisplayEnd; ++row) {
      const Point corner = from_imgui(ImGui::GetCursorScreenPos());
      draw_row(frame, indices[row], {corner, corner + size}, longest);
    }
  }
  ImGui::PopStyleVar();
}

}  // namespace fusescope::gui
