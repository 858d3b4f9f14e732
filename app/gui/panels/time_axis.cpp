#include "app/gui/panels/time_axis.h"

#include <fmt/core.h>

#include <cmath>

namespace fusescope::gui {
namespace {

constexpr float kTimeTickGap = 90;
constexpr float kNarrowestView = 1e-4F;  ///< Of the run. A Span's floats resolve no less.

}  // namespace

float TimeScale::x(double us) const {
  const double share = std::clamp((us - start_us) / width_us, -0.02, 1.02);
  return std::round(plot.min.x + plot.size().x * static_cast<float>(share));
}

Rect TimeScale::place(Period period, Rect row) const {
  const float left = x(period.start_us);
  return {{left, row.min.y}, {std::max(x(period.end_us), left + 1), row.max.y}};
}

double TimeScale::step_us() const { return round_step(width_us * px(kTimeTickGap) / plot.size().x); }

std::vector<double> TimeScale::ticks() const {
  std::vector<double> times;
  const double step = step_us();
  for (auto i = std::llround(std::ceil(start_us / step));
       static_cast<double>(i) * step <= start_us + width_us; ++i)
    times.push_back(static_cast<double>(i) * step);
  return times;
}

void paint_time_axis(const TimeScale& scale, Rect axis) {
  const double step = scale.step_us();
  const bool milliseconds = step >= 100 && scale.start_us + scale.width_us >= 2000;
  const double unit = milliseconds ? 1000 : 1;
  const int decimals = std::max(static_cast<int>(std::ceil(-std::log10(step / unit) - 1e-6)), 0);
  for (const double tick : scale.ticks()) {
    const float x = scale.x(tick);
    const std::string text = fmt::format("{:.{}f} {}", tick / unit, decimals, milliseconds ? "ms" : "µs");
    fill({{x, axis.min.y + px(3)}, {x + 1, axis.max.y}}, palette.hover);
    const Rect place{{x + px(5), axis.min.y}, axis.max};
    if (width_of(text, font::kFine) <= place.size().x) paint_text(place, text, font::kFine, palette.dim);
  }
}

void move_view(Span& view, double length_us, const PlotMouse& mouse, Rect plot) {
  view.pan(-mouse.drag.x / plot.size().x);
  if (mouse.drag.y != 0) ImGui::SetScrollY(ImGui::GetScrollY() - mouse.drag.y);
  if (mouse.zoom == 1) return;
  view.zoom(mouse.zoom, std::max(static_cast<float>(kNarrowestViewUs / length_us), kNarrowestView),
            std::clamp((mouse.position.x - plot.min.x) / plot.size().x, 0.0F, 1.0F));
}

}  // namespace fusescope::gui
