#include "app/gui/widgets/chart.h"

#include <cmath>

#include "app/gui/widgets/controls.h"

namespace fusescope::gui {
namespace {

constexpr float kAxisHeight = 16;

float widest(const std::vector<std::string>& labels) {
  float width = 0;
  for (const std::string& label : labels) width = std::max(width, width_of(label, font::kFine));
  return width;
}

/// Part `index` of `count` equal parts of `area`, across and down.
Rect grid_part(Rect area, int column, int columns, int row, int rows) {
  const auto corner = [&](int x, int y) {
    return Point{std::round(area.min.x + area.size().x * static_cast<float>(x) / static_cast<float>(columns)),
                 std::round(area.min.y + area.size().y * static_cast<float>(y) / static_cast<float>(rows))};
  };
  return {corner(column, row), corner(column + 1, row + 1)};
}

int part_at(float offset, float length, int count) {
  return std::clamp(static_cast<int>(offset / std::max(length, 1.0F) * static_cast<float>(count)), 0,
                    count - 1);
}

/// It takes in the line and three quarters of the dots, so that a few outliers do not flatten the rest.
double top_of_axis(std::span<const ChartDot> dots) {
  std::vector<double> values;
  for (const ChartDot& dot : dots) values.push_back(dot.value);
  std::ranges::sort(values);
  const double level = std::ranges::max(dots, {}, &ChartDot::level).level;
  return std::min(1.1 * std::max(values[3 * values.size() / 4], level), values.back());
}

void paint_dot(Point at, float radius, Colour ink, bool off_the_top) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  if (!off_the_top) return list.AddCircleFilled(to_imgui(at), radius, ink, 8);
  list.AddTriangleFilled({at.x, at.y - 3 * radius}, {at.x + 1.5F * radius, at.y},
                         {at.x - 1.5F * radius, at.y}, ink);
}

void paint_cell_text(Rect place, const HeatCell& cell) {
  for (const Font font : {font::kFine, font::kFine.scaled(0.8F)}) {
    if (place.size().y < px(font.size - 1) || width_of(cell.text, font) + 1 > place.size().x) continue;
    paint_text(place, cell.text, font, ink_on(cell.colour), Align::Centre);
    return;
  }
}

/// Every how many labels one fits.
int label_stride(float needed, float length, int count) {
  return std::max(static_cast<int>(std::ceil(needed * static_cast<float>(count) / std::max(length, 1.0F))),
                  1);
}

}  // namespace

std::optional<int> step_chart(Rect area, std::span<const ChartDot> dots, Colour colour,
                              const std::function<std::string(double)>& label) {
  if (dots.empty()) return std::nullopt;
  const double low = std::ranges::min(dots, {}, &ChartDot::value).value;
  const double high = std::max(top_of_axis(dots), 1.2 * low);  // so that the ticks' labels differ
  const std::vector<double> ticks{low, std::sqrt(low * high), high};
  const Rect gutter = take_left(area, widest({label(ticks[0]), label(ticks[1]), label(ticks[2])}) + px(6));
  Rect axis = take_bottom(area, px(kAxisHeight));
  const Rect plot = area.grown(-px(7));
  const int count = static_cast<int>(dots.size());
  const auto x_of = [&](int dot) { return grid_part(plot, dot, count, 0, 1).centre().x; };
  const auto y_of = [&](double value) {
    return plot.max.y -
           plot.size().y * static_cast<float>(std::log(std::min(value, high) / low) / std::log(high / low));
  };

  fill(area, palette.canvas, px(3));
  for (const double tick : ticks) {
    const float y = std::round(y_of(tick));
    fill({{area.min.x, y}, {area.max.x, y + 1}}, palette.line);
    paint_text({{gutter.min.x, y}, {gutter.max.x - px(5), y}}, label(tick), font::kFine, palette.dim,
               Align::Right);
  }
  paint_text(axis, "1", font::kFine, palette.dim);
  paint_text(axis, "trials", font::kFine, palette.faint, Align::Centre);
  paint_text(axis, std::to_string(count), font::kFine, palette.dim, Align::Right);

  hotspot("chart", area);
  std::optional<int> hovered;
  if (ImGui::IsItemHovered()) hovered = part_at(ImGui::GetMousePos().x - plot.min.x, plot.size().x, count);
  for (int i = 0; i < count; ++i) {
    const ChartDot& dot = dots[i];
    const Colour ink = i == hovered ? palette.text : dot.faint ? palette.hover : palette.dim;
    paint_dot({x_of(i), y_of(dot.value)}, px(i == hovered ? 3.5F : 2), ink, dot.value > high);
    if (dot.level <= 0) continue;
    const Point from{x_of(i), y_of(dot.level)};
    if (i > 0 && dots[i - 1].level > dot.level) line({from.x, y_of(dots[i - 1].level)}, from, colour, px(2));
    line(from, {i + 1 < count ? x_of(i + 1) : plot.max.x, from.y}, colour, px(2));
  }
  return hovered;
}

std::optional<int> heat_map(Rect area, const HeatGrid& grid, const std::function<HeatCell(int)>& cell_at) {
  if (grid.rows == 0 || grid.columns == 0) return std::nullopt;
  Rect axis = take_bottom(area, grid.column_labels.empty() ? 0 : px(kAxisHeight));
  Rect gutter = take_left(area, grid.row_labels.empty() ? 0 : widest(grid.row_labels) + px(6));
  take_left(axis, gutter.size().x);
  take_right(gutter, px(5));
  const int down = label_stride(px(font::kFine.size - 2), area.size().y, grid.rows);
  for (int row = 0; row < std::ssize(grid.row_labels); row += down)
    paint_text(grid_part(gutter, 0, 1, row, grid.rows), grid.row_labels[row], font::kFine, palette.dim,
               Align::Right);
  const float label_width = widest(grid.column_labels) + px(4);
  const int across = label_stride(label_width, area.size().x, grid.columns);
  for (int column = 0; column < std::ssize(grid.column_labels); column += across) {
    const Point middle = grid_part(axis, column, grid.columns, 0, 1).centre();
    paint_text(Rect{middle, middle}.grown(label_width / 2), grid.column_labels[column], font::kFine,
               palette.dim, Align::Centre);
  }

  fill(area, palette.canvas);
  const float gap = grid.row_labels.empty() ? 0 : 1;
  for (int index = 0; index < grid.rows * grid.columns; ++index) {
    const HeatCell cell = cell_at(index);
    if (cell.colour == kNoColour) continue;
    Rect place = grid_part(area, index % grid.columns, grid.columns, index / grid.columns, grid.rows);
    place.max = place.max - Point{gap, gap};
    fill(place, cell.colour);
    if (!cell.text.empty()) paint_cell_text(place, cell);
  }
  hotspot("heat map", area);
  if (!ImGui::IsItemHovered()) return std::nullopt;
  const Point mouse = from_imgui(ImGui::GetMousePos()) - area.min;
  const int column = part_at(mouse.x, area.size().x, grid.columns);
  const int row = part_at(mouse.y, area.size().y, grid.rows);
  outline(grid_part(area, column, grid.columns, row, grid.rows), palette.text, 0, px(1.5F));
  return row * grid.columns + column;
}

void heat_legend(Rect area, std::string_view low, std::string_view high, Colour (*scale)(float)) {
  constexpr int kSteps = 32;
  take_left(area, paint_text(area, low, font::kFine, palette.dim) + px(6));
  take_right(area, paint_text(area, high, font::kFine, palette.dim, Align::Right) + px(6));
  const Rect bar{{area.min.x, area.centre().y - px(3)}, {area.max.x, area.centre().y + px(3)}};
  for (int step = 0; step < kSteps; ++step)
    fill(grid_part(bar, step, kSteps, 0, 1), scale(static_cast<float>(step) / (kSteps - 1)));
}

}  // namespace fusescope::gui
